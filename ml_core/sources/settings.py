"""Define the settings of sources: selection, endpoints, field names and the API key."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self
from urllib.parse import urlsplit

from msgspec import field
from msgspec.structs import replace

from ml_core.common.atomic_write import write_atomically
from ml_core.common.errors import UserError
from ml_core.common.serialization import get_values_by_key, replace_by_key
from ml_core.domain.settings_group import SettingsGroup

if TYPE_CHECKING:
    from ml_core.store import Store

TISS = "TISS"
REPOSITUM = "reposiTUm"
REPOSITORY = "Repository"
OPENALEX = "OpenAlex"
TU_WIEN_OPENALEX_ID = "I145847075"


class SourceSettings(SettingsGroup, frozen=True, kw_only=True):
    """The selected sources. By default there is none, and no host is contacted."""

    NAME: ClassVar[str] = "sources"

    use_tu_wien: bool = field(name="tu_wien", default=False)
    # Codes such as E180. An empty tuple selects all faculties.
    faculty_codes: tuple[str, ...] = field(name="faculties", default=())
    repository_url: str = field(name="repository", default="")
    repository_set: str = field(name="repository_set", default="")
    institution_id: str = field(name="institution", default="")
    institution_name: str = field(name="institution_name", default="")
    fetch_by_orcid: bool = field(name="by_orcid", default=False)
    lookback_years: int = field(name="years", default=10)

    def get_enabled_sources(self) -> list[str]:
        """Return the sources in sync order. TISS comes first, so that works can be linked to its people."""
        enabled_by_source = {
            TISS: self.use_tu_wien,
            REPOSITUM: self.use_tu_wien,
            REPOSITORY: self.repository_url,
            OPENALEX: self.institution_id or self.fetch_by_orcid,
        }
        return [source for source, is_enabled in enabled_by_source.items() if is_enabled]

    def configure_tu_wien(self, enabled: bool) -> Self:
        """Return a copy with TISS, reposiTUm and TU Wien's OpenAlex listing enabled or disabled."""
        if enabled:
            return replace(
                self,
                use_tu_wien=True,
                institution_id=TU_WIEN_OPENALEX_ID,
                institution_name="TU Wien",
                fetch_by_orcid=True,
            )
        if self.institution_id == TU_WIEN_OPENALEX_ID:
            return replace(
                self,
                use_tu_wien=False,
                faculty_codes=(),
                institution_id="",
                institution_name="",
                fetch_by_orcid=False,
            )
        return replace(self, use_tu_wien=False, faculty_codes=())


class EndpointSettings(SettingsGroup, frozen=True, kw_only=True):
    """Service URLs and request timing. The stored settings digest depends on the field order."""

    NAME: ClassVar[str] = "addresses"

    tiss_units: str = field(name="tiss_units", default="https://tiss.tuwien.ac.at/api/orgunit/v23")
    tiss_profiles: str = field(
        name="tiss_profiles", default="https://tiss.tuwien.ac.at/api/fpf/rest/research_person/profile"
    )
    repositum_theses: str = field(
        name="repositum_theses", default="https://repositum.tuwien.at/rest/orgunit/supervised_full/tiss_id"
    )
    repositum_publications: str = field(
        name="repositum_publications",
        default="https://repositum.tuwien.at/rest/orgunit/publications_full/tiss_id",
    )
    repositum_oai: str = field(name="repositum_oai", default="https://repositum.tuwien.at/oai/openaire")
    repositum_pages: str = field(name="repositum_pages", default="https://repositum.tuwien.at/handle")
    openalex: str = field(name="openalex", default="https://api.openalex.org")
    # A longer Crawl-delay in robots.txt takes precedence.
    request_interval_seconds: float = field(name="pause", default=0.5)
    # Connect and read timeout.
    timeout_seconds: float = field(name="timeout", default=60.0)


class FieldNames(SettingsGroup, frozen=True, kw_only=True):
    """Candidate names of each field, preferred first. The stored settings digest depends on the order."""

    NAME: ClassVar[str] = "field_names"

    title: tuple[str, ...] = field(name="title", default=("dc.title",))
    abstract: tuple[str, ...] = field(
        name="abstract", default=("dc.description.abstract", "dcterms.abstract")
    )
    authors: tuple[str, ...] = field(name="authors", default=("dc.contributor.author", "dc.creator"))
    supervisors: tuple[str, ...] = field(
        name="supervisors",
        default=(
            "dc.contributor.advisor",
            "dc.contributor.supervisor",
            "dc.contributor.coadvisor",
            "dc.contributor.assistant",
        ),
    )
    committee: tuple[str, ...] = field(
        name="committee",
        default=(
            "dc.contributor.committeemember",
            "dc.contributor.referee",
            "dc.contributor.examiner",
        ),
    )
    date: tuple[str, ...] = field(
        name="date", default=("dc.date.issued", "dcterms.issued", "dc.date.submitted", "dc.date")
    )
    type: tuple[str, ...] = field(
        name="type",
        default=(
            "dc.type",
            "dc.type.qualificationlevel",
            "dc.thesistype",
            "item.openairetype",
            "thesis.degree.level",
        ),
    )
    keywords: tuple[str, ...] = field(name="keywords", default=("dc.subject", "dc.subject.other"))
    department: tuple[str, ...] = field(
        name="department",
        default=(
            "tuw.publication.orgunit",
            "dc.contributor.department",
            "thesis.degree.department",
            "thesis.degree.discipline",
        ),
    )
    doi: tuple[str, ...] = field(
        name="doi", default=("tuw.publisher.doi", "dc.identifier.doi", "dc.identifier.uri", "dc.identifier")
    )
    link: tuple[str, ...] = field(name="link", default=("dc.identifier.uri", "dc.identifier"))

    tiss_children: tuple[str, ...] = field(name="tiss_children", default=("child_orgs_refs", "children"))
    tiss_employees: tuple[str, ...] = field(name="tiss_employees", default=("employees", "manager"))
    tiss_id: tuple[str, ...] = field(name="tiss_id", default=("tiss_id",))
    tiss_name: tuple[str, ...] = field(name="tiss_name", default=("first_name", "last_name"))
    tiss_titles: tuple[str, ...] = field(
        name="tiss_titles", default=("preceding_titles", "postpositioned_titles")
    )
    tiss_function: tuple[str, ...] = field(name="tiss_function", default=("display_function", "function"))
    tiss_email: tuple[str, ...] = field(name="tiss_email", default=("main_email",))
    tiss_orcid: tuple[str, ...] = field(name="tiss_orcid", default=("orcid",))


_RANGE_BY_KEY = {"years": (1, 100), "pause": (0, 60), "timeout": (0.1, 600)}


def format_setting_value(value: object) -> str:
    """Format `value` for display, in the syntax that `replace_setting` parses."""
    if isinstance(value, tuple):
        return ", ".join(value)
    return f"{value:g}" if isinstance(value, float) else str(value)


def replace_setting[G: SettingsGroup](group: G, name: str, input_text: str) -> G:
    """Return `group` with the stored key `name` parsed from `input_text`. Blank input resets it."""
    value: Any = get_values_by_key(type(group)())[name]
    if input_text.strip():
        if name in _RANGE_BY_KEY:
            value = type(value)(_parse_number(input_text, *_RANGE_BY_KEY[name]))
        elif isinstance(value, tuple):
            value = tuple(re.findall(r"[^\s,;]+", input_text))
        else:
            value = normalize_url(input_text) if isinstance(group, EndpointSettings) else input_text.strip()
    return replace_by_key(group, {name: value})


def _parse_number(input_text: str, minimum: float, maximum: float) -> float:
    if (
        re.fullmatch(r"\s*\d+([.,]\d+)?\s*", input_text)
        and minimum <= (value := float(input_text.replace(",", "."))) <= maximum
    ):
        return value
    raise UserError("Enter a number from {least} to {most}.", least=minimum, most=maximum)


def normalize_url(input_text: str) -> str:
    """Return an HTTP(S) URL without query, fragment or trailing slash, or raise `UserError`."""
    url = input_text.strip()
    if "://" not in url:
        url = f"https://{url}"
    try:
        url_parts = urlsplit(url)
        is_valid = url_parts.scheme in ("http", "https") and url_parts.hostname and url_parts.port != 0
    except ValueError:
        is_valid = False
    if not is_valid or "@" in url_parts.netloc or re.search(r"\s", url):
        raise UserError(
            "This is not a web address. Enter one like https://repository.example.edu, without a password."
        )
    return url_parts._replace(query="", fragment="").geturl().rstrip("/")


def parse_institution_id(input_text: str) -> str:
    """Extract an OpenAlex institution id from an id or URL. Return "" for any other text."""
    match = re.fullmatch(r"(?:\S*/)?(I\d+)", input_text.strip(), re.IGNORECASE)
    return match[1].upper() if match else ""


def load_api_key(store: Store) -> str:
    """Return the OpenAlex API key, or "" if none is saved."""
    path = _get_api_key_path(store)
    return path.read_text(encoding="utf-8").strip() if path.exists() else ""


def validate_api_key(input_text: str) -> str:
    """Return the stripped key. Raise `UserError` if it is too long or not printable ASCII."""
    api_key = input_text.strip()
    if not re.fullmatch(r"[!-~]{0,200}", api_key):
        raise UserError("This is not an OpenAlex key. Copy it again from your OpenAlex account.")
    return api_key


def save_api_key(store: Store, input_text: str) -> None:
    """Save the key outside the database, to exclude it from backups and exports. Blank input deletes it."""
    if api_key := validate_api_key(input_text):
        with write_atomically(_get_api_key_path(store)) as temporary_path:
            temporary_path.touch(mode=0o600)
            temporary_path.write_text(api_key, encoding="utf-8")
    else:
        _get_api_key_path(store).unlink(missing_ok=True)


def _get_api_key_path(store: Store) -> Path:
    return store.data_directory / "openalex.key"
