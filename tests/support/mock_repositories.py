"""Mock the OAI-PMH endpoints of EPrints, OPUS 4, MyCoRe, InvenioRDM and Pure, with invented records.

Each class reproduces the behaviour that distinguishes its software. Pure's follows its documentation and a
public client; the others follow the servers' source code.
"""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from tests.support.mock_http_server import MockResponse
from tests.support.mock_services import CURRENT_YEAR

PAGE_SIZE = 5
ABSTRACT = "We study how the river shapes the bridge and the tunnel in this work. " * 4
_NAMESPACES = " ".join(
    f'xmlns:{prefix}="urn:{prefix}"'
    for prefix in ("dc", "dcterms", "pc", "cc", "thesis", "ddb", "uketdterms")
)
_FAMILY_NAMES = ["Adler", "Brandt", "Czerny", "Dorn", "Eder", "Falk", "Gruber", "Hofer", "Illek", "Jung"]
_FAMILY_NAMES += ["Kern", "Lang"]


@dataclass
class MockRecord:
    number: int
    is_thesis: bool
    family_name: str
    year: int = CURRENT_YEAR - 1
    role: str = "advisor"
    academic_title: str = ""
    datestamp: str = "2020-01-01"

    @property
    def title(self):
        return f"{'Thesis' if self.is_thesis else 'Article'} of {self.family_name} number {self.number}"


def create_records():
    """Return 12 articles, followed by 12 theses that their authors supervised."""
    return [MockRecord(index, index >= 12, _FAMILY_NAMES[index % 12]) for index in range(24)]


class MockRepository:
    """The common protocol. `serialize_<prefix>` returns a record's metadata in each format."""

    endpoint_path = ""
    metadata_prefixes = ("oai_dc",)
    error_status_code = 200

    def __init__(self, server, base_path=""):
        self.records = create_records()
        path = base_path + self.endpoint_path
        server.routes[path] = lambda request: self.serve_request(request) if request.path == path else None

    def serve_request(self, request):
        query = request.query
        if query["verb"] == "ListMetadataFormats":
            formats = "".join(
                f"<metadataFormat><metadataPrefix>{prefix}</metadataPrefix></metadataFormat>"
                for prefix in self.metadata_prefixes
            )
            return self.create_response(f"<ListMetadataFormats>{formats}</ListMetadataFormats>")
        if "resumptionToken" in query:
            return self.resume_listing(*query["resumptionToken"].split("|"))
        return self.start_listing(query["metadataPrefix"], query.get("set", ""), query.get("from", ""))

    def start_listing(self, prefix, set_spec, since):
        return self.list_records(prefix, set_spec, since, 0)

    def resume_listing(self, prefix, set_spec, since, offset):
        return self.list_records(prefix, set_spec, since, int(offset))

    def select_records(self, set_spec):
        return self.records

    def get_token_attributes(self):
        return ""

    def list_records(self, prefix, set_spec, since, offset):
        records = [record for record in self.select_records(set_spec) if record.datestamp >= since]
        if not records:
            return self.create_error("noRecordsMatch")
        serialize_record = getattr(self, f"serialize_{prefix.lower()}")
        body = "".join(
            f"<record><header><identifier>oai:example.org:{record.number}</identifier></header>"
            f"<metadata>{serialize_record(record)}</metadata></record>"
            for record in records[offset : offset + PAGE_SIZE]
        )
        token = (
            f"{prefix}|{set_spec}|{since}|{offset + PAGE_SIZE}" if offset + PAGE_SIZE < len(records) else ""
        )
        attributes = f'completeListSize="{len(records)}" {self.get_token_attributes()}'
        return self.create_response(
            f"<ListRecords>{body}<resumptionToken {attributes}>{token}</resumptionToken></ListRecords>"
        )

    def create_error(self, code):
        return self.create_response(f'<error code="{code}"/>', self.error_status_code)

    def create_response(self, content, status_code=200):
        document = (
            f'<OAI-PMH xmlns="http://www.openarchives.org/OAI/2.0/" {_NAMESPACES}>'
            f"<responseDate>{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}</responseDate>{content}</OAI-PMH>"
        )
        return MockResponse(document.encode(), status_code)

    def serialize_oai_dc(self, record):
        author = "Student, Kim" if record.is_thesis else f"{record.family_name}, Ada"
        contributor = "<dc:contributor>Editor, Eva</dc:contributor>"
        return (
            f"<dc><dc:title>{record.title}</dc:title><dc:creator>{author}</dc:creator>{contributor}"
            f"<dc:description>{ABSTRACT}</dc:description><dc:date>{record.year}</dc:date>"
            f"<dc:type>{'Thesis' if record.is_thesis else 'Article'}</dc:type></dc>"
        )


class MockEprints(MockRepository):
    """Disallows /cgi/, and sends an empty uketd_dc element for each record that is not a thesis."""

    endpoint_path = "/cgi/oai2"
    metadata_prefixes = ("didl", "mets", "oai_bibl", "oai_dc", "rdf", "uketd_dc")
    # A stock installation has no such field.
    has_advisor_field = True

    def __init__(self, server, base_path=""):
        super().__init__(server, base_path)
        server.routes["/robots.txt"] = b"User-agent: *\nDisallow: /cgi/\n"

    def serialize_uketd_dc(self, record):
        if not record.is_thesis:
            return "<uketddc/>"
        advisor = f"<uketdterms:advisor>{record.family_name}, Ada</uketdterms:advisor>"
        return (
            f"<uketddc><dc:title>{record.title}</dc:title><dc:creator>Student, Kim</dc:creator>"
            f"<dcterms:abstract>{ABSTRACT}</dcterms:abstract><dcterms:issued>{record.year}</dcterms:issued>"
            f"<dc:type>Thesis</dc:type>{advisor if self.has_advisor_field else ''}</uketddc>"
        )


class MockOpus(MockRepository):
    """Serves xMetaDissPlus, with roles, academic titles and the grantor's department."""

    endpoint_path = "/oai"
    metadata_prefixes = ("oai_dc", "epicur", "xMetaDissPlus")

    def serialize_xmetadissplus(self, record):
        title = (
            f"<pc:academicTitle>{record.academic_title}</pc:academicTitle>" if record.academic_title else ""
        )
        person = (
            "<pc:person><pc:name><pc:foreName>Ada</pc:foreName>"
            f"<pc:surName>{record.family_name}</pc:surName></pc:name>{title}</pc:person>"
        )
        details = (
            f'<dc:contributor thesis:role="{record.role}">{person}</dc:contributor>'
            "<dc:type>doctoralThesis</dc:type><thesis:degree><thesis:level>thesis.doctoral</thesis:level>"
            "<thesis:grantor><cc:universityOrInstitution><cc:name>Testuniversität</cc:name>"
            "<cc:department><cc:name>Fakultät „Bau“</cc:name></cc:department>"
            "</cc:universityOrInstitution></thesis:grantor></thesis:degree>"
            if record.is_thesis
            else f"<dc:creator>{person}</dc:creator><dc:type>article</dc:type>"
        )
        return (
            f"<xMetaDiss><dc:title>{record.title}</dc:title><dcterms:abstract>{ABSTRACT}</dcterms:abstract>"
            f"<dcterms:issued>{record.year}-05-01</dcterms:issued>{details}</xMetaDiss>"
        )


class MockMycore(MockOpus):
    endpoint_path = "/servlets/OAIDataProvider"


class MockInvenio(MockRepository):
    """Sends errors with status 422. Its tokens expire, and each request advances a cursor on the server."""

    endpoint_path = "/oai2d"
    metadata_prefixes = ("oai_dc", "datacite", "oai_datacite")
    error_status_code = 422
    # The offset of the next page, or None if the tokens have expired.
    cursor_offset = None

    def start_listing(self, prefix, set_spec, since):
        self.cursor_offset = 0
        return self.list_records(prefix, set_spec, since, 0)

    def resume_listing(self, prefix, set_spec, since, offset):
        if self.cursor_offset is None:
            return self.create_error("badResumptionToken")
        self.cursor_offset += PAGE_SIZE
        return self.list_records(prefix, set_spec, since, self.cursor_offset)

    def get_token_attributes(self):
        return f'expirationDate="{datetime.now(UTC) + timedelta(seconds=60):%Y-%m-%dT%H:%M:%SZ}"'

    def serialize_oai_datacite(self, record):
        name = f"<givenName>Ada</givenName><familyName>{record.family_name}</familyName>"
        details = (
            f'<contributors><contributor contributorType="Supervisor">{name}</contributor></contributors>'
            '<resourceType resourceTypeGeneral="Dissertation"/>'
            if record.is_thesis
            else f'<creators><creator>{name}</creator></creators><resourceType resourceTypeGeneral="Text"/>'
        )
        return (
            f"<oai_datacite><payload><resource><titles><title>{record.title}</title></titles>{details}"
            f"<publicationYear>{record.year}</publicationYear><descriptions>"
            f'<description descriptionType="Abstract">{ABSTRACT}</description></descriptions>'
            "</resource></payload></oai_datacite>"
        )


class MockPure(MockRepository):
    """Keeps student theses in a set of their own, and stores e-mail addresses as MODS role terms."""

    endpoint_path = "/ws/oai"
    metadata_prefixes = ("oai_dc", "qdc", "uketd_dc", "mods", "nl_didl")

    def serve_request(self, request):
        if request.query["verb"] != "ListSets":
            return super().serve_request(request)
        if "resumptionToken" in request.query:
            return self.create_response(
                "<ListSets><set><setSpec>studentproject:all</setSpec></set></ListSets>"
            )
        sets = "".join(f"<set><setSpec>{name}:all</setSpec></set>" for name in ("persons", "publications"))
        return self.create_response(f"<ListSets>{sets}<resumptionToken>2</resumptionToken></ListSets>")

    def select_records(self, set_spec):
        return [record for record in self.records if record.is_thesis == (set_spec == "studentproject:all")]

    def serialize_mods(self, record):
        authority, role = ("supervisor/role", "supervisor") if record.is_thesis else ("role", "author")
        return (
            f'<mods><titleInfo><title>{record.title}</title></titleInfo><name type="personal">'
            f'<namePart type="given">Ada</namePart><namePart type="family">{record.family_name}</namePart>'
            f'<role><roleTerm authority="pure/{authority}">{role}</roleTerm></role>'
            '<role><roleTerm authority="pure/email">director@example.org</roleTerm></role></name>'
            f"<originInfo><dateIssued>{record.year}</dateIssued></originInfo>"
            f"<abstract>{ABSTRACT}</abstract><genre>/dk/atira/pure/other</genre></mods>"
        )
