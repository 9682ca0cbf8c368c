from dataclasses import replace
from datetime import date, time

import pypdfium2
import pytest

from ml_core.domain.timetable import Attendee, Slot
from ml_core.export.day_plan import build_day_plan_table, write_day_plan_pdf
from ml_core.export.timetable_entries import TimetableEntry

ENTRY = TimetableEntry(
    id="d1",
    slot=Slot(date(2027, 3, 2), time(9), time(10), "HS <1>"),
    student="Dario Marić",
    title="Confidential alloys",
    attendees=(Attendee("1", "Ada Roth"),),
)
ENTRIES = [ENTRY, replace(ENTRY, id="d2", slot=Slot(date(2027, 3, 1), time(11), time(12), ""))]


@pytest.mark.parametrize("include_titles", [False, True])
def test_write_day_plan_pdf_writes_page_per_day_with_titles_on_request(tmp_path, include_titles):
    write_day_plan_pdf(tmp_path / "plan.pdf", ENTRIES, "en", include_titles=include_titles)
    document = pypdfium2.PdfDocument((tmp_path / "plan.pdf").read_bytes())
    first_page, second_page = (page.get_textpage().get_text_range() for page in document)
    assert "2027-03-01" in first_page
    assert all(text in second_page for text in ("HS <1>", "09:00–10:00", "Dario Marić", "Ada Roth"))
    assert ("alloys" in second_page) == include_titles


def test_build_day_plan_table_omits_titles_by_default():
    expected_row = [date(2027, 3, 2), "HS <1>", "09:00", "10:00", "Dario Marić", "Ada Roth"]
    assert build_day_plan_table(ENTRIES, "en").rows[1] == expected_row
    assert build_day_plan_table(ENTRIES, "en", include_titles=True).rows[1] == [*expected_row, ENTRY.title]


def test_build_day_plan_table_orders_room_numbers_by_value():
    entries = [replace(ENTRY, slot=replace(ENTRY.slot, room=room)) for room in ("HS 10", "HS 2")]
    assert [row[1] for row in build_day_plan_table(entries, "en").rows] == ["HS 2", "HS 10"]
