"""Serialise DSpace fields in model-written reconstructions of the OAI-PMH metadata formats."""

from xml.sax.saxutils import escape

_DC_NAMESPACES = 'xmlns:dc="http://purl.org/dc/elements/1.1/" xmlns:dcterms="http://purl.org/dc/terms/"'


def serialize_dim(fields):
    def serialize_field(key, value):
        parts = zip(("mdschema", "element", "qualifier"), key.split("."), strict=False)
        attributes = " ".join(f'{name}="{part}"' for name, part in parts)
        return f'<field {attributes} lang="en_US">{escape(value)}</field>'

    body = "".join(serialize_field(key, value) for key, value in fields)
    return f'<dim xmlns="http://www.dspace.org/xmlns/dspace/dim">{body}</dim>'


def serialize_xoai(fields):
    def serialize_field(key, value):
        path = [*key.split("."), "none"]
        value_xml = f'<field name="value">{escape(value)}</field><field name="authority">rp1</field>'
        return "".join(f'<element name="{name}">' for name in path) + value_xml + "</element>" * len(path)

    body = "".join(serialize_field(key, value) for key, value in fields)
    return f'<metadata xmlns="http://www.lyncode.com/xoai">{body}</metadata>'


def _create_writer(root_tag, **templates):
    """Create a serialiser from `templates`, keyed by the last component of a field name.

    In a template, `{0}` is the value, and `{1}` and `{2}` are a person's family and given names.
    """
    default_templates = {"title": "<dc:title>{0}</dc:title>", "subject": "<dc:subject>{0}</dc:subject>"}
    default_templates |= {"type": "<dc:type>{0}</dc:type>", "author": "<dc:creator>{0}</dc:creator>"}
    default_templates |= dict.fromkeys(("uri", "doi"), "<dc:identifier>{0}</dc:identifier>")
    default_templates |= {
        "abstract": "<dcterms:abstract>{0}</dcterms:abstract>",
        "issued": "<dc:date>{0}</dc:date>",
    }

    def serialize_fields(fields):
        body = "".join(
            (default_templates | templates)
            .get(key.rpartition(".")[2], "")
            .format(escape(value), *escape(value).split(", "))
            for key, value in fields
        )
        return f'<{root_tag} xmlns="urn:{root_tag}" xmlns:x="urn:x" {_DC_NAMESPACES}>{body}</{root_tag}>'

    return serialize_fields


_MODS_NAME_TEMPLATE = (
    '<name type="personal"><namePart type="family">{1}</namePart><namePart type="given">{2}</namePart>'
    '<role><roleTerm type="code">ROLE</roleTerm></role></name>'
)
_DATACITE_TEMPLATES = {
    "author": "<x:creators><x:creator><x:creatorName>{0}</x:creatorName></x:creator></x:creators>",
    "advisor": '<x:contributors><x:contributor contributorType="Supervisor"><x:contributorName>{0}'
    "</x:contributorName><x:affiliation>TU</x:affiliation></x:contributor>"
    '<x:contributor contributorType="HostingInstitution"><x:contributorName>Wien, TU</x:contributorName>'
    "</x:contributor></x:contributors>",
    "issued": '<x:dates><x:date dateType="Available">1999</x:date>'
    '<x:date dateType="Issued">{0}</x:date></x:dates>',
    "type": "<resourceType>{0}</resourceType>",
}
METADATA_WRITERS = {
    "dim": serialize_dim,
    "xoai": serialize_xoai,
    "oai_openaire": _create_writer(
        "resource", abstract="<dc:description>{0}</dc:description>", **_DATACITE_TEMPLATES
    ),
    "oai_datacite": _create_writer(
        "resource",
        abstract='<x:description descriptionType="Abstract">{0}</x:description>',
        **_DATACITE_TEMPLATES,
    ),
    "xMetaDissPlus": _create_writer(
        "xMetaDiss",
        advisor='<dc:contributor x:role="advisor"><x:person><x:name><x:foreName>{2}</x:foreName>'
        "<x:surName>{1}</x:surName></x:name></x:person></dc:contributor>",
    ),
    "uketd_dc": _create_writer("uketddc", advisor="<x:advisor>{0}</x:advisor>"),
    "oai_etdms": _create_writer("thesis", advisor='<contributor role="advisor">{0}</contributor>'),
    "mods": _create_writer(
        "mods",
        title="<relatedItem><titleInfo><title>A Journal</title></titleInfo></relatedItem>"
        "<titleInfo><title>{0}</title></titleInfo>",
        author=_MODS_NAME_TEMPLATE.replace("ROLE", "aut"),
        advisor=_MODS_NAME_TEMPLATE.replace("ROLE", "ths"),
        subject="<subject><topic>{0}</topic></subject>",
        type="<genre>{0}</genre>",
    ),
    "qdc": _create_writer("qualifieddc", advisor="<dc:contributor>{0}</dc:contributor>"),
    "oai_dc": _create_writer(
        "dc",
        abstract="<dc:description>{0}</dc:description>",
        advisor="<dc:contributor>Physics, Department of</dc:contributor><dc:contributor>{0}</dc:contributor>",
    ),
}
