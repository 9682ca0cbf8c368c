"""Create HTTP sessions that use the system's trust store, without patching `ssl`, and its proxy script."""

import ssl
from contextlib import suppress
from typing import Any

import requests
import truststore
from requests.adapters import HTTPAdapter

from ml_core.common.proxy_script import ProxyScript


class _SystemTrustAdapter(HTTPAdapter):
    """An adapter that trusts the system's root certificates, such as that of a university's proxy."""

    def init_poolmanager(self, *args: Any, **options: Any) -> None:
        options["ssl_context"] = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        super().init_poolmanager(*args, **options)

    def proxy_manager_for(self, proxy: str, **options: Any) -> Any:
        options["ssl_context"] = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        return super().proxy_manager_for(proxy, **options)


class _ProxyScriptAdapter(_SystemTrustAdapter):
    """An adapter that tries the routes of the proxy script in order, if a script is configured."""

    def __init__(self) -> None:
        super().__init__()
        self._direct_session = requests.Session()
        self._direct_session.trust_env = False
        self._direct_session.mount("https://", _SystemTrustAdapter())
        self._proxy_script = ProxyScript(self._direct_session)

    def send(self, request: requests.PreparedRequest, *args: Any, **options: Any) -> requests.Response:
        routes = self._proxy_script.find_routes(str(request.url)) or []
        attempts: list[dict[str, Any]] = [options | {"proxies": route} for route in routes] or [options]
        for attempt_options in attempts[:-1]:
            with suppress(requests.ConnectionError):
                return super().send(request, *args, **attempt_options)
        return super().send(request, *args, **attempts[-1])

    def close(self) -> None:
        self._direct_session.close()
        super().close()


def create_http_session() -> requests.Session:
    """Create a session that uses the system's trust store and proxy settings. The caller closes it."""
    session, adapter = requests.Session(), _ProxyScriptAdapter()
    for scheme in ("http://", "https://"):
        session.mount(scheme, adapter)
    return session
