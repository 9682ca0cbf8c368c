"""Find a repository's OAI-PMH endpoint from the URL of any of its pages."""

from collections.abc import Iterator
from urllib.parse import urlsplit

from ml_core.sources import oai_pmh
from ml_core.sources.errors import InvalidResponseError
from ml_core.sources.sync_context import SyncContext

_PURE_ENDPOINT_PATH = "/ws/oai"
# The default endpoint of each repository software, and the path segments with which its pages begin.
_PAGE_SEGMENTS_BY_ENDPOINT_PATH = {
    # DSpace 7 and later
    "/server/oai/request": ("items", "entities", "collections", "communities", "handle", "home", "server"),
    # DSpace up to 6
    "/oai/request": ("handle", "xmlui", "jspui", "oai", "cris", "browse", "discover", "simple-search"),
    # EPrints
    "/cgi/oai2": ("cgi", "view", "id"),
    # OPUS 4
    "/oai": ("frontdoor", "solrsearch", "home"),
    # MyCoRe
    "/servlets/OAIDataProvider": ("receive", "servlets", "content"),
    # Pure, whose pages begin with a language code
    _PURE_ENDPOINT_PATH: ("portal", "en", "de", "da", "nl", "publications", "persons", "studentTheses"),
    # Invenio
    "/oai2d": ("records", "record", "communities", "search"),
    # Digital Commons
    "/do/oai/": ("do",),
}
# The maximum number of path segments in a repository's base URL. It bounds the number of requests.
_MAX_BASE_DEPTH = 3
# Some servers respond to every unknown path with status 500, so a guessed URL is retried only once.
_MAX_GUESS_ATTEMPTS = 2


class EndpointNotFoundError(InvalidResponseError):
    """No candidate URL is an OAI-PMH endpoint."""


def discover_endpoint(context: SyncContext, page_url: str) -> tuple[str, list[str]]:
    """Return the endpoint's URL and its supported metadata prefixes, in order of preference.

    Raises `EndpointNotFoundError`, or another `SourceError` if the server fails or refuses a request.
    """
    errors = []
    for url in dict.fromkeys(iter_candidate_urls(page_url)):
        is_guess = not (url == page_url and _resembles_endpoint(url))
        try:
            prefixes = oai_pmh.fetch_metadata_prefixes(
                context, url, max_attempts=_MAX_GUESS_ATTEMPTS if is_guess else None
            )
        except InvalidResponseError as error:
            if error.is_refusal or (error.status_code >= 500 and not is_guess):
                raise
            errors.append(error)
            continue
        if is_pure_endpoint(url):
            # MODS is the one format that Pure offers for all content and that identifies supervisors.
            prefixes.sort(key=lambda prefix: prefix != "mods")
        return url, prefixes
    # The endpoint may exist and be down, in which case the REST API must not replace it permanently.
    if server_error := next((error for error in errors if error.status_code >= 500), None):
        raise server_error
    # A 404 only means that a candidate path does not exist, so any other error is more informative.
    cause = next((error for error in errors if error.status_code != 404), errors[0])
    raise EndpointNotFoundError(
        "{cause} The library can tell you the repository’s OAI-PMH address.",
        cause=cause.message,
    )


def iter_candidate_urls(page_url: str) -> Iterator[str]:
    """Yield the URLs that may be the endpoint, most likely first. A URL may occur more than once."""
    if _resembles_endpoint(page_url):
        yield page_url
    origin, segments = _split_url(page_url)
    base_depth = _find_base_depth(segments)
    first_page_segment = segments[base_depth] if base_depth < len(segments) else ""
    endpoint_paths = sorted(
        _PAGE_SEGMENTS_BY_ENDPOINT_PATH,
        key=lambda path: first_page_segment not in _PAGE_SEGMENTS_BY_ENDPOINT_PATH[path],
    )
    # The longest path comes first, because one host can serve several repositories.
    for depth in (min(base_depth, _MAX_BASE_DEPTH), *range(min(len(segments), _MAX_BASE_DEPTH), -1, -1)):
        yield from ("/".join([origin, *segments[:depth]]) + path for path in endpoint_paths)
    yield page_url


def get_base_url(page_url: str) -> str:
    """Return `page_url` without the part that identifies a page of known repository software."""
    origin, segments = _split_url(page_url)
    return "/".join([origin, *segments[: _find_base_depth(segments)]])


def is_pure_endpoint(url: str) -> bool:
    """Return True if `url` has the endpoint path of Elsevier's Pure."""
    return url.endswith(_PURE_ENDPOINT_PATH)


def _resembles_endpoint(url: str) -> bool:
    return "oai" in urlsplit(url).path.lower()


def _split_url(url: str) -> tuple[str, list[str]]:
    url_parts = urlsplit(url)
    return f"{url_parts.scheme}://{url_parts.netloc}", list(filter(None, url_parts.path.split("/")))


def _find_base_depth(segments: list[str]) -> int:
    """Return the index of the first segment that begins a page's path, or else the number of segments."""
    for index, segment in enumerate(segments):
        # The path of a record in EPrints is its number.
        if segment.isdecimal() or any(segment in names for names in _PAGE_SEGMENTS_BY_ENDPOINT_PATH.values()):
            return index
    return len(segments)
