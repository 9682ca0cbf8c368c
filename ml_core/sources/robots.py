"""Evaluate the rules of a robots.txt file (RFC 9309)."""

from urllib.parse import urlsplit

from protego import Protego

from ml_core.sources.errors import InvalidResponseError

_MAX_PARSED_BYTES = 500_000


class RobotsPolicy:
    """The rules that one origin sets for `user_agent`. An empty `body` allows everything."""

    def __init__(self, body: bytes, user_agent: str) -> None:
        self._rules = Protego.parse(body[:_MAX_PARSED_BYTES].decode("utf-8-sig", "replace"))
        self._user_agent = user_agent
        self.crawl_delay_seconds: float = self._rules.crawl_delay(user_agent) or 0

    def require_access(self, url: str, *, is_web_page: bool, max_delay_seconds: float) -> None:
        """Raise `InvalidResponseError` if Crawl-delay exceeds `max_delay_seconds` or `url` is disallowed.

        Disallow applies only if `is_web_page`. It addresses search engines, and commonly covers interfaces
        that exist for programs: a stock EPrints disallows /cgi/ and serves OAI-PMH at /cgi/oai2.
        """
        is_disallowed = is_web_page and not self._rules.can_fetch(url, self._user_agent)
        if is_disallowed or self.crawl_delay_seconds > max_delay_seconds:
            raise InvalidResponseError(
                "{host} does not allow programs to read this (robots.txt). Ask its operators for access.",
                host=urlsplit(url).hostname,
            )
