"""Read TISS, TU Wien's staff directory: the unit tree, employees and research profiles."""

import re
from collections import Counter, deque
from collections.abc import Iterator
from dataclasses import astuple, dataclass, replace
from datetime import date
from typing import Any
from urllib.parse import quote

from ml_core.common.messages import Message
from ml_core.domain.academic_titles import add_rank_to_titles
from ml_core.domain.identifiers import normalize_orcid
from ml_core.domain.records import Person
from ml_core.sources.errors import (
    InvalidResponseError,
    SourceError,
    create_empty_source_error,
    create_format_error,
)
from ml_core.sources.json_values import coerce_text, require_object_list
from ml_core.sources.settings import FieldNames
from ml_core.sources.sync_context import ProbeResult, RecordBatch, SyncContext, count_days_since
from ml_core.sources.tiss_profiles import parse_profile
from ml_core.store import Store

ROOT_UNIT_CODE = "E000"
ROOT_UNIT_ID = "3000"
MAX_UNIT_COUNT = 20_000
PROFILE_REFRESH_INTERVAL_DAYS = 30
_PROFILES_PER_BATCH = 20
# Many people have no profile. This many 404s before the first success mean that the endpoint is gone.
_MAX_NOT_FOUND_COUNT = 25
_MAX_ERROR_COUNT = 3
_MAX_REPORTED_UNIT_COUNT = 10
_FACULTIES_KEY = "sources.faculties"
# Stores the id of a person who has a profile.
_PROFILE_EXAMPLE_KEY = "sources.profile_example"
# A person with several posts is assigned to a research unit rather than an administrative one.
_PRIORITY_BY_UNIT_TYPE = {"FOB": 3, "FOG": 2, "INS": 1}

type UnitJson = dict[str, Any]


@dataclass(frozen=True)
class Faculty:
    """A faculty. reposiTUm identifies it by `tiss_id`."""

    code: str
    name: str
    name_de: str
    tiss_id: str


def fetch_faculties(context: SyncContext) -> list[Faculty]:
    """Fetch the faculties, and cache them in the store for use while TISS is unavailable."""
    context.report_progress(Message("TISS: reading the faculties"))
    try:
        tree = context.http_client.fetch_json(f"{context.endpoints.tiss_units}/organigramm")
    except InvalidResponseError:
        tree = _fetch_unit(context, ROOT_UNIT_CODE)
    faculties, queue = [], deque(_get_child_units(tree, context.field_names))
    visited_codes: set[str] = set()
    while queue and len(visited_codes) < MAX_UNIT_COUNT:
        node = queue.popleft()
        code = coerce_text(node.get("code"))
        if code not in visited_codes and code and "type" not in node:
            node = _fetch_unit(context, code)
        if code in visited_codes:
            continue
        if node.get("type") == "FAK" and code:
            node = node if _get_first_text(node, context.field_names.tiss_id) else _fetch_unit(context, code)
            german_name = coerce_text(node.get("name_de")) or _get_unit_name(node)
            faculties.append(
                Faculty(
                    code,
                    _get_unit_name(node),
                    german_name,
                    _get_first_text(node, context.field_names.tiss_id),
                )
            )
        else:
            queue.extend(_get_child_units(node, context.field_names))
        visited_codes |= {code} - {""}
    if not faculties:
        raise create_format_error()
    context.store.set_value(_FACULTIES_KEY, [astuple(faculty) for faculty in faculties])
    return faculties


def load_cached_faculties(store: Store) -> list[Faculty]:
    """Load the faculties that `fetch_faculties` last returned."""
    return [Faculty(*values) for values in store.get_value(_FACULTIES_KEY, [])]


def get_selected_faculties(context: SyncContext) -> list[Faculty]:
    """Return the cached faculties that the settings select."""
    codes = context.source_settings.faculty_codes
    return [faculty for faculty in load_cached_faculties(context.store) if not codes or faculty.code in codes]


def require_known_faculties(context: SyncContext, faculties: list[Faculty]) -> None:
    """Raise `InvalidResponseError` if the settings select a code that is not among `faculties`."""
    if unknown_codes := set(context.source_settings.faculty_codes) - {faculty.code for faculty in faculties}:
        raise InvalidResponseError(
            "TISS has no faculty {codes}. Choose the faculties again.", codes=", ".join(sorted(unknown_codes))
        )


def fetch_pages(context: SyncContext) -> Iterator[RecordBatch]:
    """Yield the staff of each faculty, then the research profiles."""
    checkpoint = context.checkpoint
    if "walk" not in checkpoint:
        require_known_faculties(context, fetch_faculties(context))
        checkpoint["walk"] = {"done": [], "staff": {}, "orcids": [], "titled": {}, "gaps": []}
    traversal = checkpoint["walk"]
    faculties = get_selected_faculties(context)
    for faculty_index, faculty in enumerate(faculties):
        if faculty.code not in traversal["done"]:
            people = _fetch_faculty_staff(context, faculty, faculty_index, len(faculties))
            traversal["done"].append(faculty.code)
            yield RecordBatch(people)
    if not traversal["staff"]:
        del checkpoint["walk"]
        yield RecordBatch()
        raise create_empty_source_error()
    yield from _fetch_profiles(context, traversal["titled"])
    del checkpoint["walk"]
    # A failed unit may contain anyone, so departures are not detected in this sync.
    yield RecordBatch(unit_by_person_id=None if traversal["gaps"] else traversal["staff"])
    if traversal["gaps"]:
        raise InvalidResponseError(
            "These units could not be read: {codes}. All others are up to date.",
            codes=", ".join(traversal["gaps"][:_MAX_REPORTED_UNIT_COUNT]),
        )


def probe_unit(context: SyncContext) -> ProbeResult:
    """Fetch and parse one unit."""
    code = next((faculty.code for faculty in get_selected_faculties(context)), ROOT_UNIT_CODE)
    unit = _fetch_unit(context, code)
    employees = _get_employees(unit, context.field_names)
    people = [person for entry in employees if (person := parse_person(entry, context.field_names))]
    children = _get_child_units(unit, context.field_names)
    if not people and not children:
        raise create_format_error()
    message = Message(
        "Unit {code} was read. Sub-units: {units}. People: {people}.",
        code=code,
        units=len(children),
        people=len(people),
    )
    return ProbeResult(message, {*unit, *(key for entry in employees for key in entry)})


def probe_profile(context: SyncContext) -> ProbeResult:
    """Fetch the profile of a person who is known to have one, or else of any eligible reviewer."""
    person_ids = (
        reviewer.person.id for reviewer in context.store.get_reviewers().values() if reviewer.eligible
    )
    example_person_id = context.store.get_value(_PROFILE_EXAMPLE_KEY) or next(
        filter(str.isdecimal, person_ids), ""
    )
    if not example_person_id:
        raise InvalidResponseError("They can be tried after the first sync. The search works without them.")
    root = context.http_client.fetch_xml(
        f"{context.endpoints.tiss_profiles}/{quote(example_person_id, safe='')}"
    )
    line_count = len(parse_profile(root, "").splitlines())
    tags = {element.tag.rpartition("}")[2] for element in root.iter("{*}*")}
    return ProbeResult(Message("One profile was read. Lines: {lines}.", lines=line_count), tags)


def parse_person(entry: dict[str, Any], field_names: FieldNames) -> Person | None:
    """Parse a v22 or v23 employee. Return None for a mailbox or an entry without name or id."""
    name, person_id = _join_texts(entry, field_names.tiss_name), _get_first_text(entry, field_names.tiss_id)
    if entry.get("pseudoperson") or not name or not person_id:
        return None
    return Person(
        id=person_id,
        name=name,
        titles=add_rank_to_titles(
            _join_texts(entry, field_names.tiss_titles), _get_first_text(entry, field_names.tiss_function)
        ),
        email=_get_first_text(entry, field_names.tiss_email),
        orcid=normalize_orcid(_get_first_text(entry, field_names.tiss_orcid)),
    )


def _fetch_faculty_staff(
    context: SyncContext, faculty: Faculty, faculty_index: int, faculty_count: int
) -> list[Person]:
    """Return the people of `faculty` who were not listed in an earlier faculty."""
    traversal, field_names = context.checkpoint["walk"], context.field_names
    primary_posts: dict[str, tuple[int, str, Person]] = {}
    entries = []
    progress_message = Message("TISS: reading the staff of {faculty}", faculty=faculty.code)
    for unit, institute, completed_fraction in _iter_units(context, faculty.code):
        context.report_progress(
            progress_message, int(100 * (faculty_index + completed_fraction) / faculty_count), 100
        )
        for entry in _get_employees(unit, field_names):
            entries.append(entry)
            person = parse_person(entry, field_names)
            if person is None or person.id in traversal["staff"]:
                continue
            is_guest = _get_first_text(entry, field_names.tiss_function).lower() in (
                "zugeteilt",
                "zugeordnet",
                "assigned",
            )
            priority = -1 if is_guest else _PRIORITY_BY_UNIT_TYPE.get(coerce_text(unit.get("type")), 0)
            if person.id not in primary_posts or priority > primary_posts[person.id][0]:
                affiliated_person = replace(
                    person, unit=_get_unit_name(unit), institute=institute, faculty=faculty.name
                )
                primary_posts[person.id] = (priority, coerce_text(unit["code"]), affiliated_person)
    for keys in (field_names.tiss_id, field_names.tiss_name, field_names.tiss_titles):
        if entries and not any(key in entry for entry in entries for key in keys):
            raise create_format_error()
    # An ORCID on two entries, such as a professor's and their secretary's, would merge the two.
    orcid_counts = Counter([*traversal["orcids"], *(person.orcid for *_, person in primary_posts.values())])
    people = [
        person if orcid_counts[person.orcid] == 1 else replace(person, orcid="")
        for *_, person in primary_posts.values()
    ]
    traversal["orcids"] = list(orcid_counts)
    traversal["staff"] |= {person_id: code for person_id, (_, code, _) in primary_posts.items()}
    # Professors come first: they most often have a profile, which confirms that the endpoint works.
    for title_pattern in ("prof", "doz|dr"):
        traversal["titled"] |= {
            person.id: person.name
            for person in people
            if re.search(title_pattern, person.titles, re.IGNORECASE)
        }
    return people


def _iter_units(context: SyncContext, root_code: str) -> Iterator[tuple[UnitJson, str, float]]:
    """Yield (unit, institute name, completed fraction) for the subtree of `root_code`, depth first."""
    stack, visited_codes, failed_codes, completed_fraction = [(root_code, "", 1.0)], {root_code}, [], 0.0
    while stack:
        code, institute, weight = stack.pop()
        try:
            unit = _fetch_unit(context, code)
        except InvalidResponseError:
            failed_codes.append(code)
            if code == root_code or len(failed_codes) > _MAX_ERROR_COUNT:
                raise
            continue
        institute = _get_unit_name(unit) if unit.get("type") == "INS" else institute
        codes = dict.fromkeys(
            coerce_text(child.get("code")) for child in _get_child_units(unit, context.field_names)
        )
        child_codes = [child for child in codes if child and child not in visited_codes]
        visited_codes.update(child_codes)
        if len(visited_codes) > MAX_UNIT_COUNT:
            raise create_format_error()
        stack += [(child, institute, weight / len(child_codes)) for child in reversed(child_codes)]
        completed_fraction += 0 if child_codes else weight
        yield unit, institute, completed_fraction
    context.checkpoint["walk"]["gaps"] += failed_codes


def _fetch_profiles(context: SyncContext, name_by_person_id: dict[str, str]) -> Iterator[RecordBatch]:
    """Yield the profiles that are due for a refresh. Errors become a notice and do not fail the source."""
    fetch_dates = context.checkpoint.setdefault("profiles", {})
    due_person_ids = [
        key
        for key in name_by_person_id
        if count_days_since(fetch_dates.get(key)) > PROFILE_REFRESH_INTERVAL_DAYS
    ]
    batch_people: list[Person] = []
    error_counts_by_is_404: Counter[bool] = Counter()
    pending_fetch_dates, example_person_id = {}, context.store.get_value(_PROFILE_EXAMPLE_KEY)
    for completed_count, person_id in enumerate(due_person_ids):
        context.report_progress(
            Message("TISS: reading research profiles"), completed_count, len(due_person_ids)
        )
        try:
            root = context.http_client.fetch_xml(
                f"{context.endpoints.tiss_profiles}/{quote(person_id, safe='')}"
            )
            profile = parse_profile(root, name_by_person_id[person_id])
        except SourceError as error:
            error_counts_by_is_404[error.status_code == 404] += 1
            is_endpoint_missing = (
                error_counts_by_is_404[True] >= min(_MAX_NOT_FOUND_COUNT, len(due_person_ids))
                and not example_person_id
            )
            if (
                is_endpoint_missing
                or error_counts_by_is_404[False] >= min(_MAX_ERROR_COUNT, len(due_person_ids))
                or not isinstance(error, InvalidResponseError)
            ):
                context.add_notice(Message("Research profiles were left out: {cause}", cause=error.message))
                break
        else:
            error_counts_by_is_404.clear()
            example_person_id = person_id
            batch_people.append(Person(id=person_id, name=name_by_person_id[person_id], profile=profile))
        pending_fetch_dates[person_id] = date.today().isoformat()
        if len(batch_people) >= _PROFILES_PER_BATCH:
            fetch_dates |= pending_fetch_dates
            yield RecordBatch(batch_people)
            batch_people, pending_fetch_dates = [], {}
    if example_person_id:
        context.store.set_value(_PROFILE_EXAMPLE_KEY, example_person_id)
        fetch_dates |= pending_fetch_dates
    yield RecordBatch(batch_people)


def _fetch_unit(context: SyncContext, code: str) -> UnitJson:
    url = f"{context.endpoints.tiss_units}/code/{quote(code, safe='')}"
    unit = context.http_client.fetch_json(url, {"persons": "true"})
    if coerce_text(unit.get("code")) != code:
        raise create_format_error()
    return unit


def _get_child_units(unit: UnitJson, field_names: FieldNames) -> list[UnitJson]:
    return [child for key in field_names.tiss_children for child in require_object_list(unit.get(key) or [])]


def _get_employees(unit: UnitJson, field_names: FieldNames) -> list[dict[str, Any]]:
    groups = (unit.get(key) or [] for key in field_names.tiss_employees)
    return [
        entry
        for group in groups
        for entry in require_object_list([group] if isinstance(group, dict) else group)
    ]


def _get_unit_name(unit: UnitJson) -> str:
    return (
        coerce_text(unit.get("name_en")) or coerce_text(unit.get("name_de")) or coerce_text(unit.get("code"))
    )


def _get_first_text(entry: dict[str, Any], keys: tuple[str, ...]) -> str:
    return next(filter(None, (coerce_text(entry.get(key)) for key in keys)), "")


def _join_texts(entry: dict[str, Any], keys: tuple[str, ...]) -> str:
    return " ".join(filter(None, (coerce_text(entry.get(key)) for key in keys)))
