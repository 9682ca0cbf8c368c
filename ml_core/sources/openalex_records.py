"""Convert OpenAlex's JSON entities to pool records."""

import logging
from typing import Any

from ml_core.domain.identifiers import normalize_doi, normalize_orcid
from ml_core.domain.records import Person, Work
from ml_core.german import is_german
from ml_core.sources.dublin_core import MAX_KEYWORD_COUNT, strip_markup
from ml_core.sources.errors import create_format_error
from ml_core.sources.json_values import coerce_count, coerce_text, get_json_object, require_object_list

_MAX_TOPIC_COUNT = 5
# Above this count, only the institution's authors and the requested ORCIDs are kept.
_MAX_AUTHOR_COUNT = 25
WORK_FIELDS = (
    "id,doi,title,type,is_retracted,publication_year,cited_by_count,authorships,keywords,"
    "referenced_works,abstract_inverted_index"
)
# Dissertations come from the repository, which knows their supervisors.
_EXCLUDED_WORK_TYPES = {
    "dataset",
    "dissertation",
    "erratum",
    "paratext",
    "peer-review",
    "retraction",
    "libguides",
    "software",
    "supplementary-materials",
    "other",
}

_log = logging.getLogger(__name__)


def parse_author(author: dict[str, Any]) -> Person:
    """Convert an OpenAlex author to a `Person` with the last known institution and the main topics."""
    if not (name := coerce_text(author.get("display_name"))):
        raise create_format_error()
    institutions = require_object_list(author.get("last_known_institutions") or [])
    return Person(
        name=name,
        orcid=normalize_orcid(coerce_text(author.get("orcid"))),
        unit=coerce_text(institutions[0].get("display_name")) if institutions else "",
        keywords=_get_display_names(author.get("topics"))[:_MAX_TOPIC_COUNT],
    )


def parse_publication(
    work_json: dict[str, Any], institution_id: str = "", orcids: frozenset[str] = frozenset()
) -> Work | None:
    """Convert an OpenAlex work. Return None if it is retracted, untitled or of an excluded type."""
    if not {"id", "title", "authorships"} <= work_json.keys():
        raise create_format_error()
    title = coerce_text(strip_markup(coerce_text(work_json["title"])))
    if (
        not title
        or work_json.get("is_retracted")
        or coerce_text(work_json.get("type")) in _EXCLUDED_WORK_TYPES
    ):
        return None
    authorships = require_object_list(work_json["authorships"] or [])
    if len(authorships) > _MAX_AUTHOR_COUNT:
        authorships = [
            authorship
            for authorship in authorships
            if _get_author_orcid(authorship) in orcids or _is_affiliated(authorship, institution_id)
        ]
    authorship_by_name = {
        name: authorship
        for authorship in authorships
        if (
            name := coerce_text(
                get_json_object(authorship, "author").get("display_name") or authorship.get("raw_author_name")
            )
        )
    }
    internal_authors = tuple(
        name for name, authorship in authorship_by_name.items() if _is_affiliated(authorship, institution_id)
    )
    abstract = _decode_abstract(get_json_object(work_json, "abstract_inverted_index"))
    references = work_json.get("referenced_works")
    is_german_abstract = is_german(abstract)
    return Work(
        kind="publication",
        id=extract_openalex_id(work_json["id"]),
        doi=normalize_doi(coerce_text(work_json.get("doi"))),
        title=title,
        abstract="" if is_german_abstract else abstract,
        abstract_de=abstract if is_german_abstract else "",
        year=coerce_count(work_json.get("publication_year")) or None,
        authors=tuple(authorship_by_name),
        orcids=tuple(
            (name, orcid)
            for name, authorship in authorship_by_name.items()
            if (orcid := _get_author_orcid(authorship))
        ),
        affiliations=tuple(
            (name, institution)
            for name, authorship in authorship_by_name.items()
            if name not in internal_authors
            for institution in _get_display_names(authorship.get("institutions"))[:1]
        ),
        internal_authors=internal_authors,
        keywords=_get_display_names(work_json.get("keywords"))[:MAX_KEYWORD_COUNT],
        references=tuple(map(extract_openalex_id, references)) if isinstance(references, list) else (),
        citation_count=coerce_count(work_json["cited_by_count"]) if "cited_by_count" in work_json else None,
        url=coerce_text(work_json.get("doi") or work_json["id"]),
    )


def _decode_abstract(inverted_index: dict[str, Any]) -> str:
    """Rebuild the text from OpenAlex's mapping of each word to its positions."""
    try:
        word_by_position = {
            position: word for word, positions in inverted_index.items() for position in positions
        }
        text = " ".join(word_by_position[position] for position in sorted(word_by_position))
    except TypeError:
        _log.exception("abstract_inverted_index does not have the expected structure.")
        raise create_format_error() from None
    return coerce_text(strip_markup(text)).removeprefix("Abstract ")


def _is_affiliated(authorship: dict[str, Any], institution_id: str) -> bool:
    lineages = (
        entry.get("lineage") or [] for entry in require_object_list(authorship.get("institutions") or [])
    )
    return any(extract_openalex_id(entry) == institution_id for lineage in lineages for entry in lineage)


def _get_author_orcid(authorship: dict[str, Any]) -> str:
    return normalize_orcid(coerce_text(get_json_object(authorship, "author").get("orcid")))


def _get_display_names(entries: object) -> tuple[str, ...]:
    return tuple(
        filter(None, (coerce_text(entry.get("display_name")) for entry in require_object_list(entries or [])))
    )


def extract_openalex_id(url: object) -> str:
    """Return the last path segment of an OpenAlex `url`, such as W123."""
    return coerce_text(url).rpartition("/")[2]
