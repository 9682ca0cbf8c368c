"""Mock TISS, reposiTUm, OpenAlex and an OAI-PMH repository on loopback.

People and texts are synthetic. The response schemas follow what public clients of these services read.
"""

import html
import json
import random
from datetime import UTC, date, datetime

import oai_repo
from lxml import etree

from ml_core.sources.settings import EndpointSettings, SourceSettings
from ml_core.store import settings
from tests.support import metadata_writers
from tests.support.mock_http_server import MockResponse

CURRENT_YEAR = date.today().year


class MockOaiRepository(oai_repo.DataInterface):
    """An OAI-PMH endpoint served by oai-repo. `items` is `{handle: [(field, value), …]}`."""

    limit = 10

    def __init__(self, items, metadata_prefixes):
        self.items, self.metadata_prefixes = items, metadata_prefixes
        self.datestamps, self.deleted_handles = {}, set()

    def __call__(self, request):
        root = etree.fromstring(bytes(oai_repo.OAIRepository(self).process(dict(request.query))))
        # oai-repo does not write the status of a header.
        for record in root.iter("{*}record"):
            if record.findtext("{*}header/{*}identifier").rpartition(":")[2] in self.deleted_handles:
                record.find("{*}header").set("status", "deleted")
                record.remove(record.find("{*}metadata"))
        return etree.tostring(root)

    def update_record(self, handle, fields=None):
        self.datestamps[handle] = datetime.now(UTC)
        self.items.update({handle: fields}) if fields else self.deleted_handles.add(handle)

    def _get_datestamp(self, handle):
        return self.datestamps.get(handle, datetime(2020, 9, 3, tzinfo=UTC))

    def get_identify(self):
        return oai_repo.Identify(
            "Test", "http://127.0.0.1/oai", ["a@example.org"], "2020-09-03T00:00:00Z", "persistent",
            "YYYY-MM-DDThh:mm:ssZ",
        )  # fmt: skip

    def is_valid_identifier(self, identifier):
        return identifier.rpartition(":")[2] in self.items

    def get_metadata_formats(self, identifier=None):
        return [
            oai_repo.MetadataFormat(prefix, "http://example.org/x", "http://example.org/")
            for prefix in self.metadata_prefixes
        ]

    def get_record_header(self, identifier):
        return oai_repo.RecordHeader(identifier, self._get_datestamp(identifier.rpartition(":")[2]))

    def get_record_metadata(self, identifier, metadataprefix):
        return etree.fromstring(
            metadata_writers.METADATA_WRITERS[metadataprefix](self.items[identifier.rpartition(":")[2]])
        )

    def get_record_abouts(self, identifier):
        return []

    def list_identifiers(
        self, metadataprefix, filter_from=None, filter_until=None, filter_set=None, cursor=0
    ):
        handles = [
            handle for handle in self.items if not filter_from or self._get_datestamp(handle) >= filter_from
        ]
        return (
            [f"oai:example.org:{handle}" for handle in handles[cursor : cursor + self.limit]],
            len(handles),
            None,
        )


_WORDS = [
    "graph",
    "solver",
    "concrete",
    "bridge",
    "laser",
    "crystal",
    "turbine",
    "network",
    "protein",
    "catalyst",
    "robot",
    "sensor",
    "river",
    "tunnel",
    "compiler",
    "plasma",
    "polymer",
    "antenna",
    "housing",
    "traffic",
    "battery",
    "enzyme",
    "magnet",
    "lattice",
    "proof",
    "timber",
    "alloy",
    "drone",
]
_SYLLABLES = ["ba", "ko", "ri", "ne", "lu", "ma", "te", "so", "fi", "da", "go", "pe", "ha", "vi", "zu"]
GERMAN_ABSTRACT = (
    "Diese Arbeit untersucht, wie sich das Verfahren mit der Zeit verhält und auf die Praxis wirkt."
)


def _generate_name(index, syllable_count):
    return "".join(
        _SYLLABLES[index // 15**digit_index % 15] for digit_index in range(syllable_count)
    ).capitalize()


def create_orcid(person_index):
    return f"0000-0002-{person_index // 10000:04}-{person_index % 10000:04}"


class MockUniversity:
    """TU Wien's services at any size. Every fourth person is an assistant; the others are professors."""

    page_size = 10

    def __init__(self, server, person_count=24, thesis_count=30, publication_count=40):
        self.server = server
        self._random = random.Random(1)
        self.people = [self._create_person(index) for index in range(person_count)]
        self.units = self._create_units(max(2, person_count // 10))
        self.theses = dict(self._create_work(index, True) for index in range(thesis_count))
        self.publications = dict(
            self._create_work(thesis_count + index, False) for index in range(publication_count)
        )
        self.openalex_publications = list(self.publications.items())
        self.remaining_request_count = 10_000
        self.oai_repository = MockOaiRepository(self.theses | self.publications, ["oai_dc", "oai_openaire"])
        server.routes |= {
            "/tiss/organigramm": lambda request: self._build_unit_tree("E000"),
            "/tiss/code/": lambda request: self.units.get(request.path.rpartition("/")[2]),
            "/profile/": self._serve_profile,
            "/rest/theses/": lambda request: self._serve_export(self.theses, request),
            "/rest/publications/": lambda request: self._serve_export(self.publications, request),
            "/oai/openaire": self.oai_repository,
            "/handle/": self._serve_record_page,
            "/openalex/works": self._serve_openalex_works,
            "/openalex/institutions": self._serve_institutions,
            "/openalex/authors/": self._serve_author,
        }

    def configure_endpoints(self, store):
        """Point all endpoints of `store` at the mock server, without enabling a source."""
        url = self.server.url
        endpoints = EndpointSettings(
            tiss_units=f"{url}/tiss",
            tiss_profiles=f"{url}/profile",
            repositum_theses=f"{url}/rest/theses",
            repositum_publications=f"{url}/rest/publications",
            repositum_oai=f"{url}/oai/openaire",
            repositum_pages=f"{url}/handle",
            openalex=f"{url}/openalex",
            request_interval_seconds=0.0,
        )
        settings.save_settings(store, endpoints)

    def configure_sources(self, store, faculty_codes=()):
        self.configure_endpoints(store)
        settings.save_settings(store, SourceSettings(faculty_codes=faculty_codes).configure_tu_wien(True))

    def get_person_name(self, person_index):
        return "{first_name} {last_name}".format(**self.people[person_index])

    def _create_person(self, index):
        return {
            "tiss_id": 1000 + index,
            "first_name": _generate_name(index * 7, 3),
            "last_name": _generate_name(index, 4) + "r",
            "pseudoperson": False,
            "preceding_titles": "Univ.Ass. Dipl.-Ing." if index % 4 == 3 else "Univ.Prof. Dr.techn.",
            "postpositioned_titles": None,
            "orcid": create_orcid(index) if index % 3 == 0 else None,
            "main_email": f"person{index}@example.org",
            "display_function": "Wissenschaftliches Personal",
        }

    def _create_units(self, unit_count):
        """Create two faculties of one institute each. Person n works in research unit n % `unit_count`."""
        units = {}

        def add_unit(code, unit_type, name, parent, **extra_fields):
            reference = {
                "code": code,
                "tiss_id": 1600 + len(units),
                "name_en": name,
                "name_de": f"{name} (de)",
            }
            units[code] = {**reference, "type": unit_type, "employees": [], **extra_fields}
            if parent:
                units[parent].setdefault("child_orgs_refs", []).append(reference)

        add_unit("E000", "OOG", "TU Wien", None)
        for faculty, institute, name in (("E180", "E194", "Informatics"), ("E130", "E141", "Physics")):
            add_unit(faculty, "FAK", f"Faculty of {name}", "E000")
            add_unit(institute, "INS", f"Institute of {name}", faculty)
        for index in range(unit_count):
            institute = ("E194", "E141")[index % 2]
            staff = self.people[index::unit_count]
            add_unit(f"{institute}-{index:02}", "FOB", f"Research Unit {index}", institute, employees=staff)
        return units

    def _build_unit_tree(self, code):
        unit = self.units[code]
        children = [self._build_unit_tree(child["code"]) for child in unit.get("child_orgs_refs", ())]
        return {key: unit[key] for key in ("code", "type", "name_en")} | {"children": children}

    def _create_work(self, index, is_thesis):
        words = self._random.choices(_WORDS, k=40)
        handle = f"20.500.12708/{index}"
        first_person, second_person = (self.people[(index + offset) % len(self.people)] for offset in (0, 2))
        staff_names = [
            "{last_name}, {first_name}".format(**person) for person in (first_person, second_person)
        ]
        external_name = f"{_generate_name(index // 3, 4)}son, Kim"
        fields = [
            ("dc.title", f"On {' '.join(words[:4])} {_generate_name(index, 5)}"),
            ("dc.description.abstract", f"We study the {' and the '.join(words)} in this work."),
            ("dc.date.issued", str(CURRENT_YEAR - index % 8)),
            ("dc.identifier.uri", f"http://hdl.handle.net/{handle}"),
            ("dc.subject", words[0]),
        ]
        if is_thesis:
            fields += [("dc.description.abstract", GERMAN_ABSTRACT), ("dc.type", "Thesis")]
            fields += [("dc.contributor.author", external_name), ("dc.contributor.advisor", staff_names[0])]
        else:
            fields += [("dc.type", "Article"), ("tuw.publisher.doi", f"10.5555/work.{index}")]
            fields += [("dc.contributor.author", name) for name in (*staff_names, external_name)]
        return handle, fields

    def _serve_profile(self, request):
        index = int(request.path.rpartition("/")[2])
        if index % 5 == 0:
            return None
        word = _WORDS[index % len(_WORDS)]
        return (
            f"<tuvienna><a><b><de>Die Theorie der Dinge</de><en>- Theory of the {word}\n"
            "- Applications</en></b><c>Beyond TUV-research foci</c><d>2009-09-01+02:00</d></a></tuvienna>"
        ).encode()

    def _serve_export(self, works, request):
        faculty_index = request.path.endswith(str(self.units["E130"]["tiss_id"]))
        unit_slice = slice(None) if request.path.endswith("/3000") else slice(faculty_index, None, 2)
        first_year, offset = int(request.query["from"]), int(request.query["offset"])
        matching_works = [
            (handle, fields)
            for handle, fields in list(works.items())[unit_slice]
            if int(fields[2][1]) >= first_year
        ]
        items = [
            {
                "id": handle.rpartition("/")[2],
                "metadata": [{"key": key, "value": value} for key, value in fields],
            }
            for handle, fields in matching_works[offset : offset + self.page_size]
        ]
        return {"numberOfItems": len(matching_works), "items": items}

    def _serve_record_page(self, request):
        rows = "".join(
            f'<div class="row metadata-row"><div class="col-md-3 metadataFieldLabel">{key}</div>'
            f'<div class="col-md-8 metadataFieldValue">{html.escape(value)}</div><div>en</div></div>'
            for key, value in self.theses[request.path.removeprefix("/handle/")]
        )
        return f'<html><meta charset="utf-8"><div id="wrapperDisplayItem">{rows}</div></html>'.encode()

    def _serve_openalex_works(self, request):
        filter_expression = request.query.get("filter", "")
        first_year = int(filter_expression.partition("from_publication_date:")[2][:4] or 0)
        matching_works = [
            (handle, fields)
            for handle, fields in self.openalex_publications
            if int(fields[2][1]) >= first_year
        ]
        if "lineage:!" in filter_expression:
            matching_works = []
        elif "orcid:" in filter_expression:
            matching_works = [
                (handle, fields)
                for handle, fields in matching_works
                if self._get_first_author_orcid(handle)
                and self._get_first_author_orcid(handle) in filter_expression
            ]
        start = int(request.query["cursor"].strip("*") or 0)
        page_size = min(int(request.query["per_page"]), self.page_size)
        results = [self._create_openalex_work(*item) for item in matching_works[start : start + page_size]]
        meta = {"count": len(matching_works), "next_cursor": str(start + page_size) if results else None}
        self.remaining_request_count -= 1
        headers = {"x-ratelimit-remaining": self.remaining_request_count, "x-ratelimit-reset": 40_000}
        return MockResponse(json.dumps({"meta": meta, "results": results}).encode(), headers=headers)

    def _get_first_author_orcid(self, handle):
        return self.people[int(handle.rpartition("/")[2]) % len(self.people)]["orcid"]

    def _create_openalex_work(self, handle, fields):
        work_index, value_by_field = int(handle.rpartition("/")[2]), dict(fields)
        inverted_index = {}
        for position, word in enumerate(value_by_field["dc.description.abstract"].split()):
            inverted_index.setdefault(word, []).append(position)
        names = [" ".join(value.split(", ")[::-1]) for key, value in fields if key == "dc.contributor.author"]
        authors = [{"display_name": name, "orcid": None} for name in names]
        authors[0]["orcid"] = (
            self._get_first_author_orcid(handle)
            and f"https://orcid.org/{self._get_first_author_orcid(handle)}"
        )
        return {
            "id": f"https://openalex.org/W{work_index}",
            "doi": f"https://doi.org/{value_by_field['tuw.publisher.doi']}",
            "title": value_by_field["dc.title"],
            "type": "article",
            "publication_year": int(value_by_field["dc.date.issued"]),
            "cited_by_count": work_index % 50,
            "authorships": [{"author": author, "institutions": []} for author in authors],
            "referenced_works": [f"https://openalex.org/W{work_index - offset}" for offset in range(1, 21)],
            "abstract_inverted_index": inverted_index,
        }

    def _serve_institutions(self, request):
        institutions = [
            ("I1", "University of Testing", "Graz"),
            ("I2", "Medical University of Testing", "Linz"),
        ]
        hits = [
            {
                "id": f"https://openalex.org/{key}",
                "display_name": name,
                "geo": {"city": city},
                "works_count": 40,
            }
            for key, name, city in institutions
            if request.query["search"].lower() in name.lower()
        ]
        return {"results": hits}

    def _serve_author(self, request):
        person_indices = [
            index for index, person in enumerate(self.people) if request.path.endswith(f":{person['orcid']}")
        ]
        if not person_indices:
            return None
        return {
            "display_name": self.get_person_name(person_indices[0]),
            "last_known_institutions": [{"display_name": "University of Elsewhere"}],
            "topics": [{"display_name": "Graph theory"}],
        }
