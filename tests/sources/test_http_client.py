import gzip
import shutil
import socket
import ssl
import subprocess
import sys
from email.utils import formatdate
from time import time

import pytest

from ml_core.common.progress import CancelledError
from ml_core.sources import http_client
from ml_core.sources.errors import HostUnreachableError, RateLimitError, SourceError
from ml_core.sources.http_client import HttpClient, HttpResponse, is_host_allowed
from tests.support.mock_http_server import MAINTENANCE_PAGE_HTML, MockHttpServer, MockResponse


@pytest.fixture
def client(server):
    server.routes["/data"] = {"ok": True}
    with HttpClient(0, 10, lambda: None) as client:
        yield client


@pytest.fixture
def wait_intervals(monkeypatch):
    """Record the client's wait intervals instead of sleeping."""
    intervals = []
    monkeypatch.setattr(HttpClient, "_wait_for_interval", lambda self, seconds: intervals.append(seconds))
    return intervals


def test_fetch_json_sends_user_agent_and_caches_robots_txt(server, client):
    assert client.fetch_json(f"{server.url}/data") == client.fetch_json(f"{server.url}/data") == {"ok": True}
    assert [request.path for request in server.requests] == ["/robots.txt", "/data", "/data"]
    assert all(request.headers["User-Agent"].startswith("ThesisReviewers/") for request in server.requests)


@pytest.mark.parametrize(
    "robots_txt", ["User-agent: *\nDisallow: /da*a", "User-agent: ThesisReviewers\nDisallow: /"]
)
def test_disallow_rule_blocks_web_pages_but_not_apis(server, client, robots_txt):
    server.routes["/robots.txt"] = robots_txt.encode()
    server.routes["/moved"] = MockResponse(status_code=302, headers={"Location": "/data"})
    for path in ("/data", "/moved"):
        with pytest.raises(SourceError, match=r"robots\.txt"):
            client.fetch_web_page(server.url + path)
    assert not server.find_requests("/data")
    assert client.fetch_json(f"{server.url}/moved") == {"ok": True}


def test_failed_robots_txt_blocks_web_pages_but_not_apis(server, client):
    server.routes["/robots.txt"] = MockResponse(status_code=500)
    with pytest.raises(SourceError, match="HTTP 500"):
        client.fetch_web_page(f"{server.url}/data")
    assert not server.find_requests("/data")
    assert client.fetch_json(f"{server.url}/data") == {"ok": True}


def test_fetch_json_waits_for_crawl_delay_and_retry_after(server, client, wait_intervals):
    server.routes["/robots.txt"] = b"User-agent: *\nCrawl-delay: 5\nDisallow: /"
    server.inject_fault("/data", MockResponse(status_code=429, headers={"Retry-After": 17}), repeat_count=1)
    assert client.fetch_json(f"{server.url}/data") == {"ok": True}
    assert wait_intervals == [0, 5, 17]


def test_fetch_json_backs_off_exponentially_until_max_attempts(server, wait_intervals):
    server.inject_fault("/data", MockResponse(status_code=500))
    with HttpClient(0.5, 10, lambda: None) as client, pytest.raises(SourceError, match="server error"):
        client.fetch_json(f"{server.url}/data")
    assert wait_intervals == [0.5, 0.5, 2, 8, 32]


@pytest.mark.parametrize(
    "retry_after", ["7200", formatdate(time() + 7200, usegmt=True)], ids=["seconds", "date"]
)
def test_fetch_json_raises_rate_limit_error_for_long_retry_after(server, client, retry_after):
    server.inject_fault("/data", MockResponse(status_code=503, headers={"Retry-After": retry_after}))
    with pytest.raises(RateLimitError, match="asks for a break"):
        client.fetch_json(f"{server.url}/data")
    assert len(server.find_requests("/data")) == 1


@pytest.mark.parametrize("status_code", [400, 403, 404, 416, 503])
def test_fetch_json_does_not_retry_permanent_status(server, client, status_code):
    server.inject_fault("/data", MockResponse(MAINTENANCE_PAGE_HTML, status_code))
    with pytest.raises(SourceError, match=f"HTTP {status_code}"):
        client.fetch_json(f"{server.url}/data")
    assert len(server.find_requests("/data")) == 1


def test_fetch_json_retries_truncated_response(server, client):
    server.inject_fault("/data", MockResponse(b'{"ok": false}', is_truncated=True), repeat_count=2)
    assert client.fetch_json(f"{server.url}/data") == {"ok": True}


def test_fetch_json_times_out_or_cancels_when_server_hangs(server):
    server.routes["/slow"] = lambda request: server.shutdown_event.wait() and None
    with (
        HttpClient(0, 0.2, lambda: None, max_attempts=1) as client,
        pytest.raises(HostUnreachableError, match="in time"),
    ):
        client.fetch_json(f"{server.url}/slow")

    def cancel_after_request():
        if server.find_requests("/slow?again"):
            raise CancelledError

    with HttpClient(0, 600, cancel_after_request) as client, pytest.raises(CancelledError):
        client.fetch_json(f"{server.url}/slow?again")


def test_fetch_json_cancels_during_crawl_delay(server):
    server.routes["/robots.txt"] = b"User-agent: *\nCrawl-delay: 250"
    polls = []

    def cancel_after_polls():
        polls.extend(server.find_requests("robots"))
        if len(polls) > 2:
            raise CancelledError

    with HttpClient(0, 10, cancel_after_polls) as client, pytest.raises(CancelledError):
        client.fetch_json(f"{server.url}/data")
    assert not server.find_requests("/data")


def test_fetch_json_raises_unreachable_error_for_closed_port(client):
    with socket.socket() as unlistened_socket:
        unlistened_socket.bind(("127.0.0.1", 0))
        with pytest.raises(HostUnreachableError, match="cannot be reached"):
            client.fetch_json(f"http://127.0.0.1:{unlistened_socket.getsockname()[1]}/data")


def test_fetch_json_applies_size_limit_to_decompressed_body(server, client, monkeypatch):

    monkeypatch.setattr(http_client, "MAX_RESPONSE_BYTES", 1_000_000)
    server.routes["/big"] = MockResponse(
        gzip.compress(b" " * 3_000_000), headers={"Content-Encoding": "gzip"}
    )
    with pytest.raises(SourceError, match="more than 1 MB"):
        client.fetch_json(f"{server.url}/big")


@pytest.mark.parametrize(
    ("target", "expected_message"),
    [("/moved", "in a circle"), ("nonsense:x", "not a web address"), ("//[", "not a web address")],
)
def test_fetch_json_rejects_invalid_redirect(server, client, target, expected_message):
    server.routes["/moved"] = MockResponse(status_code=301, headers={"Location": target})
    with pytest.raises(SourceError, match=expected_message):
        client.fetch_json(f"{server.url}/moved")


def test_fetch_response_omits_api_key_after_cross_origin_redirect(server, client):
    other_server = MockHttpServer()
    other_server.routes["/data"] = {}
    server.routes["/moved"] = MockResponse(status_code=302, headers={"Location": f"{other_server.url}/data"})
    client.fetch_response(f"{server.url}/moved", accept="*/*", api_key="secret")
    other_server.close()
    authorization_headers = [
        request.headers["Authorization"] for request in server.requests + other_server.requests
    ]
    assert authorization_headers == [None, "Bearer secret", None, None]


def test_fetch_json_uses_system_proxy(server, client, monkeypatch):
    proxy = MockHttpServer()
    proxy.routes["/data"] = {"through": "proxy"}
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("http_proxy", proxy.url)
    assert client.fetch_json(f"{server.url}/data") == {"through": "proxy"}
    proxy.close()
    assert proxy.requests[-1].target == f"{server.url}/data"
    assert not server.requests


@pytest.mark.skipif(
    sys.platform != "linux" or not shutil.which("openssl"), reason="needs OpenSSL's trust store"
)
def test_fetch_json_verifies_certificate_against_system_trust_store(tmp_path, monkeypatch):

    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    command = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*command.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    tls_server = MockHttpServer(context)
    tls_server.routes["/data"] = {"ok": True}
    with HttpClient(0, 10, lambda: None) as client, pytest.raises(HostUnreachableError, match="certificate"):
        client.fetch_json(f"{tls_server.url}/data")
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    with HttpClient(0, 10, lambda: None) as client:
        assert client.fetch_json(f"{tls_server.url}/data") == {"ok": True}
    tls_server.close()


def test_fetch_json_sends_no_request_to_unlisted_host(server, client, monkeypatch):
    assert is_host_allowed("127.0.0.1")
    monkeypatch.setenv("THESIS_REVIEWERS_HOSTS", "")
    with pytest.raises(HostUnreachableError, match="set not to contact"):
        client.fetch_json(f"{server.url}/data")
    assert not server.requests


def test_parse_xml_does_not_resolve_entities(tmp_path):
    (tmp_path / "secret").write_text("private", encoding="utf-8")
    entities = f'<!ENTITY file SYSTEM "{(tmp_path / "secret").as_uri()}"><!ENTITY many "expanded">'
    root = HttpResponse(
        "host", 200, {}, f"<!DOCTYPE a [{entities}]><a>&file;&many;\x0b</a>".encode()
    ).parse_xml()
    assert "".join(root.itertext()) == "&file;&many;"


@pytest.mark.parametrize(
    "body", [b"[" * 100_000, b"<a>" * 100_000, b"\xff\xfe\x00"], ids=["json", "xml", "bytes"]
)
def test_response_parsers_reject_deep_nesting_and_binary_data(body):
    for parse_body in (HttpResponse.parse_json, HttpResponse.parse_xml):
        with pytest.raises(SourceError, match="damaged"):
            parse_body(HttpResponse("host", 200, {}, body))
