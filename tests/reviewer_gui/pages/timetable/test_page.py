from datetime import date, time, timedelta

import openpyxl
import pytest
from icalendar import Calendar
from PySide6.QtCore import Qt

from ml_core.domain.availability import AvailabilityKind, AvailabilityRule
from ml_core.domain.records import Submission
from ml_core.domain.timetable import Slot
from ml_core.services.availability import change_availability, list_availability
from ml_core.services.timetable import load_timetable
from ml_core.store import submissions
from reviewer_gui.navigator import PageId

PERIOD = "Block"
DAY = date.today() + timedelta(days=14 - date.today().weekday())
LEFT_BUTTON = Qt.MouseButton.LeftButton


def create_slot(hour, room="A"):
    return Slot(DAY, time(hour), time(hour + 1), room)


@pytest.fixture
def page(open_window, wait_until_idle, demo):
    """Ada Roth has d1 at 9 in A and d2 without a time, and is absent from 12. Rooms are free until 14."""
    for submission_id, student, values in (
        ("d1", "Lea Berg", {"exam_date": DAY, "exam_time": time(9), "room": "A"}),
        ("d2", "Tom Lang", {}),
    ):
        submission = Submission(
            id=submission_id, title="Secret alloys", authors=(student,), supervisors=("Ada Roth",), **values
        )
        submissions.save_submission(demo.store, submission, PERIOD)
    days = {"first_day": DAY, "last_day": DAY}
    rules = [
        AvailabilityRule(kind=AvailabilityKind.ROOM_FREE, name=room, start=time(9), end=time(14), **days)
        for room in "AB"
    ]
    rules.append(AvailabilityRule(kind=AvailabilityKind.ABSENCE, name="Ada Roth", start=time(12), **days))
    change_availability(demo, rules)
    window = open_window(demo)
    timetable_page = window.navigate_to_page(PageId.TIMETABLE)
    wait_until_idle(window)
    return timetable_page


@pytest.fixture
def load_slots(page, wait_until_idle):
    def load_stored_slots():
        wait_until_idle(page.window())
        return load_timetable(page.context.workspace, PERIOD).slots

    return load_stored_slots


def drag_block(qtbot, grid, column_index, hour):
    geometry = grid.get_geometry()
    source = geometry.get_block_rect(grid.blocks[0]).center().toPoint()
    target = geometry.get_slot_rect(column_index, create_slot(hour)).center().toPoint()
    qtbot.mousePress(grid.viewport(), LEFT_BUTTON, pos=source)
    qtbot.mouseMove(grid.viewport(), target)
    qtbot.mouseRelease(grid.viewport(), LEFT_BUTTON, pos=target)


def press_keys(qtbot, widget, *key_names):
    for key_name in key_names:
        qtbot.keyClick(widget, getattr(Qt.Key, f"Key_{key_name}"))


def test_drag_moves_examination_and_undo_restores_it(qtbot, page, load_slots):
    drag_block(qtbot, page.grid, 1, 11)
    assert load_slots() == {"d1": create_slot(11, "B")}
    page.undo_button.click()
    assert load_slots() == {"d1": create_slot(9)}
    page.history.redo_change()
    assert load_slots() == {"d1": create_slot(11, "B")}


def test_drag_is_refused_with_reason_when_supervisor_is_absent(qtbot, page, load_slots):
    drag_block(qtbot, page.grid, 0, 12)
    assert "Ada Roth is not available" in page.status_banner.text()
    assert load_slots() == {"d1": create_slot(9)}


def test_keyboard_moves_cancels_and_removes_examination(qtbot, page, load_slots):
    press_keys(qtbot, page.grid, "Down", "Return", "Right", "Escape")
    assert "Lea Berg" in page.grid.accessibleDescription()
    assert load_slots() == {"d1": create_slot(9)}
    press_keys(qtbot, page.grid, "Return", "Right", *["Down"] * 4, "Return")
    assert load_slots() == {"d1": create_slot(10, "B")}
    press_keys(qtbot, page.grid, "Delete")
    assert load_slots() == {}


def test_keyboard_schedules_examination_from_list_in_free_interval(qtbot, page, load_slots):
    press_keys(qtbot, page.unscheduled_panel.table, "Return")
    assert page.grid.model.list_free_intervals(page.grid.pending_move.examination, page.grid.columns[1]) == [
        (10 * 60, 12 * 60)
    ]
    press_keys(qtbot, page.grid, "N", "Return")
    assert load_slots()["d2"] == create_slot(10, "B")
    assert page.unscheduled_panel.isHidden()


def test_view_bar_shows_one_person_on_each_workday(page):
    page.view_bar.grouping_control.option_buttons["person"].click()
    assert [column.title for column in page.grid.columns] == ["Ada Roth"] * 5
    page.view_bar.span_control.option_buttons["day"].click()
    assert [column.day for column in page.grid.columns] == [DAY]


def test_solve_saves_only_when_accepted(qtbot, page, load_slots):
    page.solve_button.click()
    assert "d2" not in load_slots()
    assert page.grid.model.slots["d2"] == create_slot(10)
    page.proposal_bar.discard_button.click()
    assert "d2" not in page.grid.model.slots

    page.solve_button.click()
    qtbot.waitUntil(page.proposal_bar.accept_button.isEnabled, timeout=60_000)
    page.proposal_bar.accept_button.click()
    assert load_slots()["d2"].day == DAY
    assert page.proposal_bar.isHidden()
    page.undo_button.click()
    assert "d2" not in load_slots()


def test_availability_dialog_adds_weekly_absence_and_shows_clash(page, handle_next_dialog, wait_until_idle):
    def enter_rule(rule_dialog):
        rule_dialog.accept()
        assert rule_dialog.error_banner.text()
        rule_dialog.name_combo_box.setEditText("Roth, Ada")
        rule_dialog.open_end_check_box.click()
        for check_box in rule_dialog.weekday_check_boxes[1:]:
            check_box.click()
        rule_dialog.accept()

    dialog = page.open_availability_dialog(AvailabilityKind.ABSENCE)
    handle_next_dialog(enter_rule)
    dialog.add_rule()
    wait_until_idle(page.window())
    assert [rule.weekdays for rule in dialog.table.rows if rule.last_day is None] == [{0}]
    assert list(page.grid.model.clashes) == ["d1"]
    page.history.undo_change()
    wait_until_idle(page.window())
    assert len(dialog.table.rows) == 1
    assert page.grid.model.clashes == {}
    dialog.close()


def test_availability_dialog_imports_table_and_calendar(page, tmp_path, handle_next_dialog, wait_until_idle):
    def enter_owner(owner_dialog):
        owner_dialog.name_combo_box.setEditText("B")
        owner_dialog.accept()

    (tmp_path / "rooms.csv").write_text(f"room,date,start,end\nC,{DAY},09:00,10:00\nD,never,09:00,10:00\n")
    (tmp_path / "b.ics").write_text(
        "BEGIN:VCALENDAR\nVERSION:2.0\nBEGIN:VEVENT\nUID:1\n"
        f"DTSTART:{DAY:%Y%m%d}T100000\nDTEND:{DAY:%Y%m%d}T110000\nEND:VEVENT\nEND:VCALENDAR\n"
    )
    dialog = page.open_availability_dialog(AvailabilityKind.ROOM_FREE)
    dialog.import_file(tmp_path / "rooms.csv")
    wait_until_idle(page.window())
    assert "could not be read: 1" in dialog.result_banner.text()
    assert page.grid.model.rooms == ["A", "B", "C"]
    handle_next_dialog(enter_owner)
    dialog.import_file(tmp_path / "b.ics")
    wait_until_idle(page.window())
    rules = list_availability(page.context.workspace)
    assert [(rule.name, rule.kind, rule.start) for rule in rules if rule.is_from_calendar] == [
        ("B", AvailabilityKind.ROOM_OCCUPIED, time(10))
    ]
    dialog.close()


def test_export_omits_titles_and_keeps_uid_after_move(qtbot, page, tmp_path, stub_file_dialog, load_slots):
    def export_file(format_index, output_path):
        stub_file_dialog(output_path)
        dialog = page.open_export_dialog()
        dialog.format_combo_box.setCurrentIndex(format_index)
        dialog.accept()
        load_slots()

    output_directory = tmp_path / "output"
    output_directory.mkdir()
    export_file(1, output_directory / "plan.xlsx")
    _, row = openpyxl.load_workbook(output_directory / "plan.xlsx").active.values
    assert row[1:] == ("A", "09:00", "10:00", "Lea Berg", "Ada Roth")
    export_file(2, output_directory)
    drag_block(qtbot, page.grid, 1, 11)
    load_slots()
    export_file(2, output_directory)
    events = [Calendar.from_ical(path.read_bytes()).events[0] for path in output_directory.glob("*/*.ics")]
    assert {event["location"] for event in events} == {"A", "B"}
    assert len({event["uid"] for event in events}) == 1


def test_demo_samples_show_explanation_and_swap_offer(qtbot, window, wait_until_idle):
    page = window.navigate_to_page(PageId.TIMETABLE)
    wait_until_idle(window)
    assert page.empty_state.isVisible()
    page.samples_button.click()
    wait_until_idle(window)
    page.solve_button.click()
    qtbot.waitUntil(page.proposal_bar.accept_button.isEnabled, timeout=60_000)
    page.proposal_bar.accept_button.click()
    wait_until_idle(window)
    panel = page.unscheduled_panel
    assert len(page.grid.model.slots) == 8
    [examination] = [examination for examination, explanation in panel.table.rows if explanation.offers]
    panel.table.select_rows(examination.id)
    panel.swap_buttons[0].click()
    wait_until_idle(window)
    assert len(page.grid.model.slots) == 9
    assert page.grid.model.clashes == {}
    assert "Bernhard Rainer" in panel.explanation_label.text()


def test_drag_shows_stored_slot_again_when_save_is_refused(qtbot, page, load_slots):
    # The page does not learn of this absence, as if another process had entered it.
    absence = AvailabilityRule(kind=AvailabilityKind.ABSENCE, name="Ada Roth", start=time(11))
    change_availability(page.context.workspace, [absence])
    drag_block(qtbot, page.grid, 1, 11)
    assert load_slots() == page.grid.model.slots == {"d1": create_slot(9)}
    assert "Ada Roth is not available" in page.window().toast.text()
