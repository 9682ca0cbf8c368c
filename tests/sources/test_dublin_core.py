import pytest
from hypothesis import given
from hypothesis import strategies as st
from lxml import etree

from ml_core.common.serialization import get_values_by_key
from ml_core.sources import metadata_formats
from ml_core.sources.dublin_core import MetadataField, parse_work
from ml_core.sources.settings import (
    FieldNames,
)
from ml_core.store.record_codec import encode_record
from tests.support.mock_services import GERMAN_ABSTRACT

ENGLISH_ABSTRACT = "We show that the method is fast for a<b and that it scales to large inputs."
FRENCH_ABSTRACT = "Nous montrons que la méthode est rapide et qu'elle passe à une très grande échelle."


def create_work(*fields):
    return parse_work(
        "1", [MetadataField(*field) for field in (("dc.title", "A title"), *fields)], FieldNames()
    )


def test_parse_work_assigns_abstracts_by_detected_language():
    texts = (FRENCH_ABSTRACT, GERMAN_ABSTRACT, f"<p>{ENGLISH_ABSTRACT}</p>", "No abstract available")
    parsed_work = create_work(*(("dc.description.abstract", text) for text in texts))
    assert (parsed_work.abstract, parsed_work.abstract_de) == (ENGLISH_ABSTRACT, GERMAN_ABSTRACT)


@pytest.mark.parametrize(
    ("kind", "expected"),
    [
        *(
            (kind, "thesis")
            for kind in ("Diplomarbeit", "info:eu-repo/semantics/masterThesis", "Senior Theses")
        ),
        *((kind, "publication") for kind in ("Article", "Evidence synthesis", "Roadmap")),
        ("Dataset", None),
    ],
)
def test_parse_work_derives_kind_from_type(kind, expected):
    assert getattr(create_work(("dc.type", kind)), "kind", None) == expected


def test_parse_dublin_core_elements_keeps_orcid_and_ignores_isni():
    creator = "<creator><creatorName>{}</creatorName><nameIdentifier s='{}'>{}</nameIdentifier></creator>"
    people = creator.format("Roth, Ada", "ORCID", "0000-0002-1825-0097")
    people += creator.format("Falk, Ben", "ISNI", "0000000121032683")
    parsed_work = create_work(
        *metadata_formats.parse_dublin_core_elements(etree.fromstring(f"<r>{people}</r>"))
    )
    assert parsed_work.orcids == (("Roth, Ada", "0000-0002-1825-0097"),)


@given(
    st.lists(
        st.tuples(
            st.sampled_from([name for names in get_values_by_key(FieldNames()).values() for name in names]),
            st.text(),
        )
    )
)
def test_parse_work_returns_encodable_work_for_any_fields(fields):
    assert b"A title" in encode_record(create_work(("dc.type", "Thesis"), *fields)).encode()
