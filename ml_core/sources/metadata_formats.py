"""Parse the metadata formats of OAI-PMH into DSpace's field names."""

import re
from collections.abc import Callable, Iterator
from typing import Any

from lxml import etree

from ml_core.domain.academic_titles import parse_academic_ranks, split_titles
from ml_core.sources.dublin_core import MetadataField

_ROLE_TERMS_BY_FIELD = {
    "dc.contributor.advisor": (
        *("advisor", "coadvisor", "supervisor", "cosupervisor", "director"),
        *("ths", "dgs", "betreuer", "betreuerin"),
    ),
    "dc.contributor.committeemember": (
        *("committee", "referee", "reviewer", "examiner", "chair"),
        *("dgc", "rev", "gutachter", "gutachterin"),
    ),
    "dc.contributor.author": ("author", "aut", "creator", "cre"),
}
_FIELD_BY_TAG = {
    "title": "dc.title",
    "creator": "dc.creator",
    "advisor": "dc.contributor.advisor",
    "abstract": "dc.description.abstract",
    "description": "dc.description",
    "subject": "dc.subject",
    "topic": "dc.subject",
    "date": "dc.date",
    "issued": "dc.date.issued",
    "dateIssued": "dc.date.issued",
    "publicationYear": "dc.date.issued",
    "dateAccepted": "dc.date.submitted",
    "type": "dc.type",
    "genre": "dc.type",
    "resourceType": "dc.type",
    "qualificationlevel": "dc.type.qualificationlevel",
    "level": "thesis.degree.level",
    "discipline": "thesis.degree.discipline",
    "department": "dc.contributor.department",
    "identifier": "dc.identifier",
    "alternateIdentifier": "dc.identifier",
    "isReferencedBy": "dc.identifier",
    "url": "dc.identifier",
}
# These describe the journal, funder or university, with the same child tags as the work.
_IGNORED_TAGS = {"relatedItem", "relatedItems", "fundingReferences", "publisher", "recordInfo"}
_THESIS_FORMATS = ("uketd_dc", "oai_etdms")
# Quotation marks around a word, but not an apostrophe within one.
_QUOTATION_MARK_PATTERN = re.compile(r"""(?<!\w)['"„“”‚‘’]|['"„“”‚‘’](?!\w)""")


def parse_dim(root: Any) -> Iterator[MetadataField]:
    """Parse DSpace Intermediate Metadata, a flat list of fields."""
    for field in root.iter("{*}field"):
        name = ".".join(filter(None, map(field.get, ("mdschema", "element", "qualifier"))))
        yield MetadataField(name, _get_element_text(field))


def parse_xoai(root: Any) -> Iterator[MetadataField]:
    """Parse XOAI, which nests schema, element, optional qualifier and language."""
    for field in root.iter("{*}field"):
        path = [element.get("name", "") for element in field.iterancestors("{*}element")][::-1]
        if field.get("name") == "value" and path:
            yield MetadataField(".".join(path[:-1]), _get_element_text(field))


def parse_dublin_core_elements(root: Any) -> Iterator[MetadataField]:
    """Parse Dublin Core and related formats: OpenAIRE, DataCite, ETD-MS, UKETD, XMetaDissPlus and MODS."""
    for element in root.iterchildren(etree.Element):
        tag = etree.QName(element).localname
        attributes = {etree.QName(name).localname: value for name, value in element.attrib.items()}
        is_mods_name = tag == "name" and element.find("{*}namePart") is not None
        if tag in ("creator", "contributor") or is_mods_name:
            yield _parse_person_field(
                element, "author" if tag == "creator" else _get_role(element, attributes)
            )
        elif tag == "grantor":
            for department in element.iterfind(".//{*}department/{*}name"):
                # The name is typed for each thesis, with varying quotation marks.
                name = _QUOTATION_MARK_PATTERN.sub("", _get_element_text(department))
                yield MetadataField(_FIELD_BY_TAG["department"], name)
        elif tag in _FIELD_BY_TAG:
            is_abstract = attributes.get("descriptionType") == "Abstract"
            is_issue_date = attributes.get("dateType") == "Issued"
            name = _FIELD_BY_TAG["abstract" if is_abstract else "issued" if is_issue_date else tag]
            yield MetadataField(name, _get_element_text(element))
            # In DataCite only this attribute is mandatory; the element's text may be empty.
            if general_type := attributes.get("resourceTypeGeneral"):
                yield MetadataField(name, general_type)
        elif tag not in _IGNORED_TAGS:
            yield from parse_dublin_core_elements(element)


def parse_openaire(root: Any) -> Iterator[MetadataField]:
    """Parse OpenAIRE 4, whose guidelines reserve dc:description for abstracts."""
    for field in parse_dublin_core_elements(root):
        yield field._replace(name="dc.description.abstract") if field.name == "dc.description" else field


# In order of preference. All but the last two can identify the advisor.
METADATA_PARSERS: dict[str, Callable[[Any], Iterator[MetadataField]]] = {
    "dim": parse_dim,
    "xoai": parse_xoai,
    "oai_openaire": parse_openaire,
    "xmetadissplus": parse_dublin_core_elements,
    "uketd_dc": parse_dublin_core_elements,
    "oai_etdms": parse_dublin_core_elements,
    "mods": parse_dublin_core_elements,
    "oai_datacite": parse_dublin_core_elements,
    "datacite": parse_dublin_core_elements,
    "qdc": parse_dublin_core_elements,
    "oai_dc": parse_dublin_core_elements,
}


def is_thesis_format(metadata_prefix: str) -> bool:
    """Return True if the format describes only theses, so that publications need a second listing."""
    return metadata_prefix.lower() in _THESIS_FORMATS


def _get_role(element: Any, attributes: dict[str, str]) -> str:
    # Pure also stores e-mail addresses and identifiers in roleTerm elements.
    terms = " ".join(
        _get_element_text(term)
        for term in element.iter("{*}roleTerm")
        if not term.get("authority", "").startswith(("pure/email", "pure/linkidentifier"))
    )
    return attributes.get("role") or attributes.get("contributorType") or terms


def _prepend_titles(name: str, titles: str) -> str:
    """Prepend `titles` if they denote a rank. The store separates them, so an unknown suffix is dropped."""
    titles, name = " ".join(titles.split()), " ".join(name.split())
    if name and (ranks := parse_academic_ranks(titles)):
        for candidate in (titles, split_titles(f"{titles} {name}")[1]):
            if parse_academic_ranks(candidate) == ranks and split_titles(f"{candidate} {name}")[0] == name:
                return f"{candidate} {name}"
    return name


def _parse_person_field(element: Any, role: str) -> MetadataField:
    role_words = re.findall(r"[^\W_]+", role.lower())
    matching_fields = (
        name for name, terms in _ROLE_TERMS_BY_FIELD.items() if any(word in terms for word in role_words)
    )
    field_name = next(matching_fields, "dc.contributor.other" if role else "dc.contributor")
    name_parts = {
        part.get("type") if tag == "namePart" else tag: _get_element_text(part).strip()
        for part in element.iterdescendants(etree.Element)
        if (tag := etree.QName(part).localname)
    }
    family_name = name_parts.get("familyName") or name_parts.get("surName") or name_parts.get("family")
    given_name = name_parts.get("givenName") or name_parts.get("foreName") or name_parts.get("given")
    full_name = (
        name_parts.get("creatorName")
        or name_parts.get("contributorName")
        or name_parts.get(None)
        or name_parts.get("personEnteredUnderGivenName")
        or family_name
    )
    name = f"{family_name}, {given_name}" if family_name and given_name else full_name or element.text or ""
    if field_name != "dc.contributor.author":
        name = _prepend_titles(name, name_parts.get("academicTitle") or name_parts.get("termsOfAddress", ""))
    identifiers = element.iter("{*}nameIdentifier", "{*}ORCID")
    # An ISNI has the same syntax as an ORCID, so the scheme must be named.
    orcids = (
        _get_element_text(identifier)
        for identifier in identifiers
        if "orcid" in f"{identifier.tag}{identifier.values()}{identifier.text}".lower()
    )
    return MetadataField(field_name, name, orcid=next(orcids, ""))


def _get_element_text(element: Any) -> str:
    return "".join(element.itertext())
