import pytest
from openpyxl import load_workbook

from ml_core.export.templates import write_import_templates
from ml_core.sources.files import read_records
from ml_core.sources.files.headings import map_heading_to_field


@pytest.mark.parametrize("language", ["en", "de"])
def test_read_records_imports_filled_in_templates(tmp_path, language):
    cells = {
        "year": 2024,
        "eligible": "ja",
        "capacity": 3,
        "citation_count": 7,
        "orcid": "0000-0002-1825-0097",
        "is_external": "no",
        "may_chair": "ja",
    }
    records = []
    for path in write_import_templates(tmp_path, language):
        workbook = load_workbook(path)
        fields = [map_heading_to_field(cell.value) for cell in workbook.active[1]]
        assert None not in fields
        assert len(set(fields)) == len(fields)
        workbook.active.append([cells.get(field, f"Some {field}") for field in fields])
        workbook.save(path)
    for path in write_import_templates(tmp_path, language):
        records += read_records(path).rows
    person, thesis, publication = records
    assert (person.titles, person.eligible, person.capacity) == ("Some titles", True, 3)
    assert person.may_chair is True
    assert (thesis.kind, thesis.abstract_de, thesis.supervisors) == (
        "thesis",
        "Some abstract_de",
        ("Some supervisors",),
    )
    assert (publication.kind, publication.citation_count) == ("publication", 7)
