"""Configure the pool's sources, synchronise them, and report their status.

The window imports this module before its first paint, so the network code is imported where it is used.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from copy import replace
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ml_core.common.errors import UserError
from ml_core.common.messages import Message
from ml_core.common.progress import ProgressCallback, ignore_progress
from ml_core.common.serialization import get_values_by_key
from ml_core.domain.settings_group import SettingsGroup
from ml_core.services.change_set import ChangeSet
from ml_core.services.workspace import Workspace
from ml_core.sources import settings as source_settings
from ml_core.sources.settings import EndpointSettings, FieldNames, SourceSettings
from ml_core.sources.status import SyncStatus, describe_data_age, is_sync_due, load_sync_statuses
from ml_core.store.settings import load_settings, save_settings

if TYPE_CHECKING:
    from ml_core.sources.openalex import Institution
    from ml_core.sources.tiss import Faculty

# The option whose value is stored in a file outside the database.
API_KEY_OPTION = "key"

# The settings group of each other option, by stored key.
_GROUPS_BY_OPTION: dict[str, type[SettingsGroup]] = {
    "years": SourceSettings,
    "repository_set": SourceSettings,
    **dict.fromkeys(get_values_by_key(EndpointSettings()), EndpointSettings),
    **dict.fromkeys(get_values_by_key(FieldNames()), FieldNames),
}
# A user is waiting for the response, so a lookup retries less often than a sync.
_MAX_LOOKUP_ATTEMPTS = 2


@dataclass(frozen=True, kw_only=True)
class SourceSelection:
    """A change to the selected sources. None keeps the stored value, and an empty value removes it."""

    use_tu_wien: bool | None = None
    # Empty selects all faculties.
    faculty_codes: tuple[str, ...] | None = None
    repository_url: str | None = None
    # The OpenAlex id and the display name.
    institution: tuple[str, str] | None = None
    fetch_by_orcid: bool | None = None


@dataclass(frozen=True)
class SourceState:
    """An enabled source's last sync, and the number of its records in the pool."""

    status: SyncStatus
    person_count: int
    work_count: int


@dataclass(frozen=True)
class SourceOverview:
    """The selected sources and their states, in sync order."""

    settings: SourceSettings
    sources: tuple[SourceState, ...]


@dataclass(frozen=True)
class DataAge:
    """The age of the oldest source's data. `description` is None if no source is enabled."""

    description: Message | None
    is_sync_due: bool


class AmbiguousInstitutionError(UserError):
    """A name matches several institutions, which are listed in `candidates`."""

    def __init__(self, candidates: Sequence[Institution]) -> None:
        super().__init__("Several institutions match. Give the id of yours with --institution.")
        self.candidates = candidates


def check_sources_supported(workspace: Workspace) -> None:
    """Raise `UserError` for the demo pool, which must not receive real records."""
    if workspace.is_demo:
        raise UserError("The demo pool has no sources. Leave out --demo.")


def parse_faculty_codes(input_texts: Iterable[str]) -> tuple[str, ...]:
    """Return the sorted, upper-case codes in comma-separated `input_texts`; none if one of them is "all"."""
    codes = {code.strip().upper() for text in input_texts for code in text.split(",")}
    return () if "ALL" in codes else tuple(sorted(codes))


def normalize_repository_url(input_text: str) -> str:
    """Return `input_text` as a URL, or "" if it is empty. Raises `UserError` if it is invalid."""
    return input_text and source_settings.normalize_url(input_text)


def create_tu_wien_selection(faculty_codes: Sequence[str] | None) -> SourceSelection:
    """Select TU Wien's sources instead of all others. None for `faculty_codes` selects all faculties."""
    if faculty_codes is not None and not faculty_codes:
        raise UserError("Choose at least one faculty.")
    codes = parse_faculty_codes(faculty_codes or ())
    return SourceSelection(use_tu_wien=True, faculty_codes=codes, repository_url="")


def create_university_selection(
    repository_url: str, institution_id: str, institution_name: str
) -> SourceSelection:
    """Select a repository, an OpenAlex institution or both instead of all others, with ORCID queries."""
    if not repository_url.strip() and not institution_id:
        raise UserError("Enter the address of a repository, or look up your university.")
    return SourceSelection(
        use_tu_wien=False,
        repository_url=normalize_repository_url(repository_url.strip()),
        institution=(institution_id, institution_name),
        fetch_by_orcid=bool(institution_id),
    )


def select_sources(workspace: Workspace, selection: SourceSelection) -> ChangeSet[None]:
    """Apply `selection` to the stored settings. Its other fields override what `use_tu_wien` implies."""
    store = workspace.store
    if selection == SourceSelection():
        return ChangeSet(None)
    with store.transaction():
        settings = load_settings(store, SourceSettings)
        if selection.use_tu_wien is not None:
            settings = settings.configure_tu_wien(selection.use_tu_wien)
        if selection.faculty_codes is not None:
            settings = replace(settings, faculty_codes=selection.faculty_codes)
        if selection.repository_url is not None:
            settings = replace(settings, repository_url=normalize_repository_url(selection.repository_url))
        if selection.institution is not None:
            institution_id, institution_name = selection.institution
            settings = replace(settings, institution_id=institution_id, institution_name=institution_name)
        if selection.fetch_by_orcid is not None:
            settings = replace(settings, fetch_by_orcid=selection.fetch_by_orcid)
        save_settings(store, settings)
    return ChangeSet(None, settings_changed=True)


def disconnect_sources(workspace: Workspace) -> ChangeSet[None]:
    """Disable all sources. Their records stay in the pool."""
    save_settings(workspace.store, SourceSettings())
    return ChangeSet(None, settings_changed=True)


def get_source_settings_as_text(workspace: Workspace) -> dict[str, str]:
    """Return the selected sources and all options except the API key, formatted and by stored key."""
    return {
        key: source_settings.format_setting_value(value)
        for group in (SourceSettings, EndpointSettings, FieldNames)
        for key, value in get_values_by_key(load_settings(workspace.store, group)).items()
    }


def get_source_options(workspace: Workspace) -> dict[str, str]:
    """Return the values that `update_source_options` accepts, including the API key."""
    texts = get_source_settings_as_text(workspace)
    api_key = source_settings.load_api_key(workspace.store)
    return {API_KEY_OPTION: api_key} | {name: texts[name] for name in _GROUPS_BY_OPTION}


def validate_source_option(name: str, input_text: str) -> None:
    """Raise `UserError` if `name` is not a setting's key, or if `input_text` is invalid for it."""
    if name not in _GROUPS_BY_OPTION:
        raise UserError("There is no setting {name}. sync --status lists them.", name=name)
    source_settings.replace_setting(_GROUPS_BY_OPTION[name](), name, input_text)


def update_source_options(
    workspace: Workspace, input_texts: Mapping[str, str], api_key: str | None = None
) -> ChangeSet[None]:
    """Save the options in `input_texts` and, unless it is None, `api_key`. Blank text resets a value.

    Raises `UserError`, before writing, if any value is invalid.
    """
    store = workspace.store
    for name, input_text in input_texts.items():
        validate_source_option(name, input_text)
    source_settings.validate_api_key(api_key or "")
    if input_texts:
        with store.transaction():
            for name, input_text in input_texts.items():
                group = load_settings(store, _GROUPS_BY_OPTION[name])
                save_settings(store, source_settings.replace_setting(group, name, input_text))
    if api_key is not None:
        source_settings.save_api_key(store, api_key)
    return ChangeSet(None, settings_changed=True)


def fetch_faculties(workspace: Workspace, progress: ProgressCallback = ignore_progress) -> list[Faculty]:
    """Request TU Wien's faculties from TISS."""
    from ml_core.sources import tiss
    from ml_core.sources.sync_context import SyncContext

    with SyncContext(workspace.store, progress, max_attempts=_MAX_LOOKUP_ATTEMPTS) as context:
        return tiss.fetch_faculties(context)


def find_institutions(
    workspace: Workspace, query: str, progress: ProgressCallback = ignore_progress
) -> list[Institution]:
    """Search OpenAlex for a name or an id, and return the matches by descending relevance."""
    from ml_core.sources import openalex

    return openalex.find_institutions(workspace.store, query, progress)


def resolve_institution(workspace: Workspace, query: str) -> tuple[str, str]:
    """Return the id and name of the one institution that matches `query`. An exact name has priority.

    An id or an empty `query` needs no request, and has an empty name. Raises `AmbiguousInstitutionError`
    for several matches, and `UserError` for none.
    """
    institution_id = source_settings.parse_institution_id(query)
    if institution_id or not query:
        return institution_id, ""
    candidates = find_institutions(workspace, query)
    if not candidates:
        raise UserError("OpenAlex knows no institution of this name. Try its English name.")
    normalized_query = query.strip().casefold()
    matches = [candidate for candidate in candidates if candidate.name.casefold() == normalized_query]
    if len(matches := matches or candidates) > 1:
        raise AmbiguousInstitutionError(candidates)
    return matches[0].id, matches[0].name


def sync_pool(
    workspace: Workspace,
    progress: ProgressCallback = ignore_progress,
    *,
    source_names: Sequence[str] = (),
    force_full_sync: bool = False,
    on_source_finished: Callable[[ChangeSet[SyncStatus]], object],
) -> list[SyncStatus]:
    """Synchronise the enabled sources, or those in `source_names`. A failed source does not stop the others.

    `on_source_finished` receives each source's changes, so that its records can be indexed at once.
    """
    from ml_core.sources.sync_runner import sync_sources

    check_sources_supported(workspace)
    return sync_sources(
        workspace.store,
        progress,
        source_names=source_names,
        force_full_sync=force_full_sync,
        on_source_finished=lambda status: on_source_finished(_create_change_set(status)),
    )


def confirm_removals(workspace: Workspace, source_name: str) -> ChangeSet[SyncStatus]:
    """Apply the deletions and departures that the last sync of `source_name` left unconfirmed."""
    from ml_core.sources import sync_runner

    return _create_change_set(sync_runner.confirm_removals(workspace.store, source_name))


def get_source_overview(workspace: Workspace) -> SourceOverview:
    """Return the selected sources with their sync statuses and record counts."""
    store = workspace.store
    states = tuple(
        SourceState(status, *store.count_source_records(status.source))
        for status in load_sync_statuses(store)
    )
    return SourceOverview(load_settings(store, SourceSettings), states)


def get_data_age(workspace: Workspace) -> DataAge:
    """Return the age of the oldest enabled source's data."""
    return DataAge(describe_data_age(workspace.store), is_sync_due(workspace.store))


def _create_change_set(status: SyncStatus) -> ChangeSet[SyncStatus]:
    pool_changed = bool(status.added_count or status.updated_count or status.removed_count)
    # A source's status is shown with its settings.
    return ChangeSet(status, pool_changed=pool_changed, settings_changed=True)
