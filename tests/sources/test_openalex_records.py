from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ml_core.sources.errors import SourceError
from ml_core.sources.openalex_records import parse_publication
from ml_core.store.record_codec import encode_record

_JSON_KEYS = ["author", "display_name", "orcid", "institutions", "lineage", "key", "value"]
_JSON_VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(st.characters(), max_size=8),
    lambda children: (
        st.lists(children, max_size=3) | st.dictionaries(st.sampled_from(_JSON_KEYS), children, max_size=3)
    ),
    max_leaves=8,
)
_OPTIONAL_WORK_KEYS = [
    "authorships",
    "doi",
    "type",
    "publication_year",
    "keywords",
    "referenced_works",
    "abstract_inverted_index",
]


@given(st.dictionaries(st.sampled_from(_OPTIONAL_WORK_KEYS), _JSON_VALUES))
def test_parse_publication_returns_encodable_work_or_raises_source_error(changes):
    with suppress(SourceError):
        parsed_work = parse_publication({"id": "W1", "title": "T", "authorships": [], **changes})
        assert parsed_work is None or b"W1" in encode_record(parsed_work).encode()


@pytest.mark.parametrize("work_type", ["software", "supplementary-materials", "other", "dataset", "article"])
def test_parse_publication_omits_types_that_are_not_publications(work_type):
    work = parse_publication({"id": "W1", "title": "T", "authorships": [], "type": work_type})
    assert (work is not None) == (work_type == "article")


def test_parse_publication_keeps_only_affiliated_authors_of_large_collaboration():
    authorships = [
        {"author": {"display_name": f"Author {index}"}, "institutions": []} for index in range(100)
    ]
    authorships[70]["institutions"] = [{"lineage": ["https://openalex.org/I9", "https://openalex.org/I1"]}]
    work_json = {"id": "W1", "title": "The <i>Higgs</i> boson", "authorships": authorships}
    work = parse_publication(work_json, "I1")
    assert (work.title, work.authors) == ("The Higgs boson", ("Author 70",))
    assert parse_publication(work_json | {"is_retracted": True}) is None
