"""Select proxies with the proxy auto-config (PAC) script that the user or the system has configured.

WPAD is never used, because it would run a script from any host that claims the name "wpad".
"""

import logging
import os
import sys
from functools import cached_property
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import getproxies_environment, url2pathname

import requests
from requests.utils import should_bypass_proxies

from ml_core.common.messages import Message

SCRIPT_VARIABLE = "THESIS_REVIEWERS_PAC"
SCRIPT_ERROR_MESSAGE = Message("The proxy script cannot be loaded, or it has an error. Ask your IT.")
_DOWNLOAD_TIMEOUT_SECONDS = 5
_MAX_SCRIPT_BYTES = 2_000_000
_DIRECT = "DIRECT"

# The `proxies` argument of requests. It is empty for a direct connection.
type Proxies = dict[str, str]

_log = logging.getLogger(__name__)


class ProxyScriptError(requests.exceptions.ProxyError):
    """The configured script cannot be loaded or evaluated, or it returns no HTTP proxy."""


class ProxyScript:
    """The configured script. It is loaded on first use, and evaluated once for each origin."""

    def __init__(self, session: requests.Session) -> None:
        """`session` downloads the script, and must not use a proxy."""
        self._session = session
        self._routes_by_origin: dict[str, list[Proxies]] = {}

    def find_routes(self, url: str) -> list[Proxies]:
        """Return the routes to try for `url` in order, or [] if no script applies.

        The script in `SCRIPT_VARIABLE` overrides all other settings. Proxy variables such as HTTPS_PROXY
        override the system's script. Raises `ProxyScriptError`.
        """
        url_parts = urlsplit(url)
        # As in browsers, the script sees no path and no query.
        origin = f"{url_parts.scheme}://{url_parts.netloc}/"
        if (not os.environ.get(SCRIPT_VARIABLE) and _has_proxy_variable(origin)) or self._source_code is None:
            return []
        if origin not in self._routes_by_origin:
            self._routes_by_origin[origin] = _evaluate_script(self._source_code, origin)
        return self._routes_by_origin[origin]

    @cached_property
    def _source_code(self) -> str | None:
        user_location = os.environ.get(SCRIPT_VARIABLE)
        if not (location := user_location or get_system_script_location()):
            return None
        try:
            return self._read_script(location).decode("utf-8-sig", "replace")
        except (OSError, ValueError) as error:
            if user_location:
                raise ProxyScriptError(f"The script in {SCRIPT_VARIABLE} cannot be loaded.") from error
            # A laptop outside the office cannot reach the script. Browsers then connect without it.
            _log.warning("The system's proxy script cannot be loaded.")
            return None

    def _read_script(self, location: str) -> bytes:
        if urlsplit(location).scheme in ("http", "https"):
            with self._session.get(location, timeout=_DOWNLOAD_TIMEOUT_SECONDS, stream=True) as response:
                response.raise_for_status()
                content = b""
                for chunk in response.iter_content(_MAX_SCRIPT_BYTES + 1):
                    if len(content := content + chunk) > _MAX_SCRIPT_BYTES:
                        break
        else:
            is_url = location.lower().startswith("file:")
            with Path(url2pathname(location, require_scheme=True) if is_url else location).open("rb") as file:
                content = file.read(_MAX_SCRIPT_BYTES + 1)
        if len(content) > _MAX_SCRIPT_BYTES:
            raise ValueError(f"The proxy script exceeds {_MAX_SCRIPT_BYTES} bytes.")
        return content


def get_system_script_location() -> str | None:
    """Return the script's URL or path from the network settings of Windows or macOS."""
    if sys.platform not in ("win32", "darwin"):
        return None
    from pypac import os_settings

    location: str | None = (
        os_settings.autoconfig_url_from_registry()
        if sys.platform == "win32"
        else os_settings.autoconfig_url_from_preferences()
    )
    return location


def _has_proxy_variable(url: str) -> bool:
    variables = getproxies_environment()
    if "no" in variables and should_bypass_proxies(url, variables["no"]):
        return True
    return urlsplit(url).scheme in variables or "all" in variables


def _evaluate_script(source_code: str, origin: str) -> list[Proxies]:
    from pypac.parser import PACFile, parse_pac_value

    try:
        # The interpreter is not kept, because it is bound to its thread and each request has its own.
        result = PACFile(source_code).find_proxy_for_url(origin, urlsplit(origin).hostname)
        proxy_urls = parse_pac_value(result or _DIRECT)
    except Exception as error:
        raise ProxyScriptError("FindProxyForURL failed.") from error
    routes = [
        {} if proxy_url == _DIRECT else {"all": proxy_url}
        for proxy_url in proxy_urls
        if not proxy_url.startswith("socks")
    ]
    if not routes:
        raise ProxyScriptError("FindProxyForURL returned neither DIRECT nor an HTTP proxy.")
    return routes
