"""Serve HTTP on loopback, with fault injection."""

import json
import sys
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit

MAINTENANCE_PAGE_HTML = b"<!DOCTYPE html><html><body><h1>Maintenance</h1><br></body></html>"


@dataclass
class MockResponse:
    body: bytes = b""
    status_code: int = 200
    headers: dict = field(default_factory=dict)
    # Send the full Content-Length, but close the connection after half of the body.
    is_truncated: bool = False


@dataclass
class _InjectedFault:
    url_substring: str
    response: object
    skip_count: int
    repeat_count: int
    match_count: int = 0


@dataclass
class RecordedRequest:
    target: str
    path: str
    query: dict
    headers: dict


class MockHttpServer:
    """Responds from the longest route that is a prefix of the path, unless an injected fault matches."""

    def __init__(self, ssl_context=None):
        self.routes, self.requests, self._faults = {}, [], []
        self.shutdown_event = threading.Event()
        mock_server = self

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"
            disable_nagle_algorithm = True

            def do_GET(self):
                parts = urlsplit(self.path)
                request = RecordedRequest(
                    self.path, unquote(parts.path), dict(parse_qsl(parts.query)), self.headers
                )
                response = mock_server.handle_request(request)
                self.send_response(response.status_code)
                for name, value in {"Content-Length": len(response.body), **response.headers}.items():
                    self.send_header(name, str(value))
                self.end_headers()
                self.wfile.write(
                    response.body[: len(response.body) // 2] if response.is_truncated else response.body
                )
                self.close_connection = response.is_truncated

            def log_message(self, *_):
                pass

        class QuietHttpServer(ThreadingHTTPServer):
            def handle_error(self, request, client_address):
                # Cancelled or killed clients disconnect. Any other exception is a bug in the test.
                if not isinstance(sys.exception(), OSError):
                    super().handle_error(request, client_address)

        self._http_server = QuietHttpServer(("127.0.0.1", 0), Handler)
        if ssl_context:
            self._http_server.socket = ssl_context.wrap_socket(self._http_server.socket, server_side=True)
        self.url = f"{'https' if ssl_context else 'http'}://127.0.0.1:{self._http_server.server_port}"
        threading.Thread(target=self._http_server.serve_forever, args=(0.005,), daemon=True).start()

    def inject_fault(self, url_substring, response, *, skip_count=0, repeat_count=10**9):
        """Return `response` for `repeat_count` requests that match `url_substring`, after `skip_count`."""
        self._faults.append(_InjectedFault(url_substring, response, skip_count, repeat_count))

    def clear_faults(self):
        self._faults.clear()

    def find_requests(self, url_substring):
        return [request for request in self.requests if url_substring in unquote(request.target)]

    def handle_request(self, request):
        self.requests.append(request)
        for fault in self._faults:
            if fault.url_substring in unquote(request.target):
                fault.match_count += 1
                if 0 < fault.match_count - fault.skip_count <= fault.repeat_count:
                    return _create_response(fault.response, request)
        return self.get_route_response(request)

    def get_route_response(self, request):
        route = max((route for route in self.routes if request.path.startswith(route)), key=len, default=None)
        return _create_response(self.routes.get(route), request)

    def close(self):
        self.shutdown_event.set()
        self._http_server.shutdown()
        self._http_server.server_close()


def _create_response(route_value, request):
    route_value = route_value(request) if callable(route_value) else route_value
    if route_value is None:
        return MockResponse(MAINTENANCE_PAGE_HTML, 404)
    if isinstance(route_value, MockResponse):
        return route_value
    return MockResponse(route_value if isinstance(route_value, bytes) else json.dumps(route_value).encode())
