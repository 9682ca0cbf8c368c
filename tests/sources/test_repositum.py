from ml_core.sources import repositum
from ml_core.sources.dublin_core import MetadataField


def test_parse_record_page_accepts_table_layout():
    row = '<td class="metadataFieldLabel">dc.contributor.advisor</td>'
    row += '<td class="metadataFieldValue">Groß, Ada</td>'
    page = f"<table><tr>{row}</tr></table>".encode()
    assert repositum.parse_record_page(page) == [MetadataField("dc.contributor.advisor", "Groß, Ada")]
