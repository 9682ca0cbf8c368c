"""Test proxy auto-config scripts, with the script, the proxy and the destination all on loopback."""

import hashlib
import os
import socket
import sys

import pytest

from ml_core.common import proxy_script
from ml_core.common.errors import UserError
from ml_core.common.proxy_script import SCRIPT_VARIABLE
from ml_core.ranking.encoding import model_download
from ml_core.sources.errors import HostUnreachableError
from ml_core.sources.http_client import HttpClient
from tests.support.mock_http_server import MockHttpServer


@pytest.fixture(autouse=True)
def clear_proxy_variables(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


@pytest.fixture
def server():
    mock_server = MockHttpServer()
    mock_server.routes["/data"] = {"route": "direct"}
    yield mock_server
    mock_server.close()


@pytest.fixture
def proxy():
    mock_server = MockHttpServer()
    mock_server.routes["/data"] = {"route": "proxy"}
    yield mock_server
    mock_server.close()


@pytest.fixture
def write_script(tmp_path, proxy):
    """Write a script that returns `expression`, in which {proxy} and {closed} are addresses."""
    with socket.socket() as unlistened_socket:
        unlistened_socket.bind(("127.0.0.1", 0))

        def write_expression(expression):
            expression = expression.format(
                proxy=proxy.url.removeprefix("http://"),
                closed=f"127.0.0.1:{unlistened_socket.getsockname()[1]}",
            )
            path = tmp_path / "proxy für alle.pac"
            path.write_text(
                f"function FindProxyForURL(url, host) {{ return {expression}; }}", encoding="utf-8"
            )
            return path

        yield write_expression


def fetch_route(server):
    with HttpClient(0, 10, lambda: None, max_attempts=1) as client:
        return client.fetch_json(f"{server.url}/data")["route"]


@pytest.mark.parametrize(
    ("expression", "expected_route"),
    [
        ('shExpMatch(host, "127.*") ? "PROXY {proxy}" : "DIRECT"', "proxy"),
        ('isInNet(host, "127.0.0.0", "255.0.0.0") ? "DIRECT" : "PROXY {proxy}"', "direct"),
        ('url.indexOf("data") < 0 ? "PROXY {proxy}" : "DIRECT"', "proxy"),
        ('"SOCKS {closed}; PROXY {closed}; PROXY {proxy}"', "proxy"),
        ('"PROXY {closed}; DIRECT"', "direct"),
    ],
)
def test_fetch_json_follows_routes_of_script(server, write_script, monkeypatch, expression, expected_route):
    monkeypatch.setenv(SCRIPT_VARIABLE, str(write_script(expression)))
    assert fetch_route(server) == expected_route
    assert "publicsuffixlist" not in sys.modules, "only WPAD discovery imports it"


def test_fetch_json_loads_system_script_once_from_url(server, write_script, monkeypatch):
    path = write_script('"PROXY {proxy}"')
    server.routes["/proxy.pac"] = path.read_bytes()
    for location in (f"{server.url}/proxy.pac", path.as_uri()):
        monkeypatch.setattr(proxy_script, "get_system_script_location", lambda location=location: location)
        assert fetch_route(server) == "proxy"
    assert [request.path for request in server.requests] == ["/proxy.pac"]


def test_fetch_json_ignores_system_script_when_missing_or_overridden(server, write_script, monkeypatch):
    monkeypatch.setattr(proxy_script, "get_system_script_location", lambda: f"{server.url}/missing.pac")
    assert fetch_route(server) == "direct"
    monkeypatch.setattr(
        proxy_script, "get_system_script_location", lambda: str(write_script('"PROXY {proxy}"'))
    )
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    assert fetch_route(server) == "direct"


@pytest.mark.parametrize(
    ("expression", "expected_message"),
    [
        ('"PROXY {closed}"', "proxy does not let"),
        ("(((", "proxy script"),
        ("42", "proxy script"),
        ('"SOCKS {closed}"', "proxy script"),
        (None, "proxy script"),
    ],
)
def test_fetch_json_never_bypasses_failing_script(
    server, write_script, tmp_path, monkeypatch, expression, expected_message
):
    monkeypatch.setenv(SCRIPT_VARIABLE, str(write_script(expression) if expression else tmp_path / "missing"))
    with pytest.raises(HostUnreachableError, match=expected_message):
        fetch_route(server)
    assert not server.requests


def test_download_model_files_uses_script(server, proxy, write_script, tmp_path, monkeypatch):
    file_name, content = model_download.TOKENIZER_FILE, b"{}"
    hub_file = model_download._HUB_FILES[file_name]._replace(sha256=hashlib.sha256(content).hexdigest())
    monkeypatch.setitem(model_download._HUB_FILES, file_name, hub_file)
    monkeypatch.setenv("HF_ENDPOINT", server.url)
    monkeypatch.setenv("THESIS_REVIEWERS_MODELS", str(tmp_path / "models"))
    proxy.routes["/"] = content
    monkeypatch.setenv(SCRIPT_VARIABLE, str(write_script("(((")))
    with pytest.raises(UserError, match="proxy script"):
        model_download.download_model_files(file_names=(file_name,))
    write_script('"PROXY {proxy}"')
    assert (model_download.download_model_files(file_names=(file_name,)) / file_name).read_bytes() == content
    assert not server.requests
