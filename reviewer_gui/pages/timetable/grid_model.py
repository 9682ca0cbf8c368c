"""Arrange a timetable in columns, and find the slots to which an examination may move."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date, timedelta

from ml_core.boards.timetable.clashes import ClashDetector, find_clashes
from ml_core.boards.timetable.intervals import WHOLE_DAY_MASK, iter_intervals, to_mask
from ml_core.domain.timetable import (
    MINUTES_PER_DAY,
    Attendee,
    Examination,
    Slot,
    TimetableProblem,
    get_room_key,
    get_room_sort_key,
    to_time,
)
from reviewer_gui.pages.timetable.formatting import format_resource

STEP_MINUTES = 15
_DEFAULT_MINUTE_RANGE = (9 * 60, 15 * 60)
_WORKDAY_COUNT = 5


@dataclass(frozen=True, slots=True)
class GridColumn:
    """One day of a room or of a person. The room "" holds the examinations that have none."""

    day: date
    resource: str | Attendee

    @property
    def title(self) -> str:
        return format_resource(self.resource)

    def can_hold(self, examination: Examination) -> bool:
        """Return False if the column belongs to a person who does not attend `examination`."""
        return isinstance(self.resource, str) or self.resource in examination.attendees


@dataclass(frozen=True, slots=True)
class GridBlock:
    """An examination in a column. Overlapping blocks share the width in `lane_count` lanes."""

    examination: Examination
    slot: Slot
    column_index: int
    lane_index: int
    lane_count: int


class GridModel:
    """An immutable timetable with its clashes. It is built off the GUI thread."""

    def __init__(self, problem: TimetableProblem, slots: Mapping[str, Slot]) -> None:
        self.examinations = {examination.id: examination for examination in problem.examinations}
        self.slots = {key: slot for key, slot in slots.items() if key in self.examinations}
        self.detector = ClashDetector(problem, self.slots)
        self.clashes = find_clashes(problem, self.slots)
        room_names = {get_room_key(slot.room): slot.room for slot in self.slots.values()}
        self.rooms = sorted((room_names | self.detector.room_names).values(), key=get_room_sort_key)
        attendees = {attendee for item in problem.examinations for attendee in item.attendees}
        self.attendees = sorted(attendees, key=lambda attendee: attendee.name)
        self.booked_days = sorted({slot.day for slot in self.slots.values()})
        self.days = sorted({*self.booked_days, *(day for _, day in self.detector.open_masks)})
        self._ids_by_column: dict[tuple[date, str | Attendee], list[str]] = defaultdict(list)
        for examination_id, slot in sorted(self.slots.items(), key=lambda item: item[1]):
            resources: list[str | Attendee] = [*self.examinations[examination_id].attendees]
            for resource in dict.fromkeys([get_room_key(slot.room), *resources]):
                self._ids_by_column[slot.day, resource].append(examination_id)

    def list_examination_ids(self, column: GridColumn) -> list[str]:
        """Return the examinations of `column` in order of time."""
        resource = get_room_key(column.resource) if isinstance(column.resource, str) else column.resource
        return self._ids_by_column.get((column.day, resource), [])

    def list_week_days(self, day: date) -> list[date]:
        """Return Monday to Friday of the week of `day`, and the weekend days that are in use."""
        week = [day + timedelta(days=offset - day.weekday()) for offset in range(7)]
        return [item for item in week if item.weekday() < _WORKDAY_COUNT or item in self.days]

    def build_columns(self, days: Sequence[date], resources: Sequence[str | Attendee]) -> list[GridColumn]:
        """Return the columns of `days`. Of several `resources`, those that a day does not use are omitted."""
        return [
            column
            for day in days
            for resource in resources
            if self._is_used(column := GridColumn(day, resource)) or len(resources) == 1
        ]

    def build_blocks(self, columns: Sequence[GridColumn]) -> list[GridBlock]:
        """Return the blocks of `columns`, by column and time."""
        blocks = []
        for column_index, column in enumerate(columns):
            lane_masks: list[int] = []
            lane_indices = {}
            for examination_id in self.list_examination_ids(column):
                mask = to_mask(self.slots[examination_id])
                if all(lane_mask & mask for lane_mask in lane_masks):
                    lane_masks.append(0)
                lane_index = next(index for index, lane_mask in enumerate(lane_masks) if not lane_mask & mask)
                lane_masks[lane_index] |= mask
                lane_indices[examination_id] = lane_index
            blocks += [
                GridBlock(self.examinations[key], self.slots[key], column_index, lane_index, len(lane_masks))
                for key, lane_index in lane_indices.items()
            ]
        return blocks

    def get_minute_range(self, columns: Sequence[GridColumn]) -> tuple[int, int]:
        """Return the whole hours that enclose the examinations and open rooms on the days of `columns`."""
        days = {column.day for column in columns}
        masks = [mask for (_, day), mask in self.detector.open_masks.items() if day in days]
        masks += [to_mask(slot) for slot in self.slots.values() if slot.day in days]
        minutes = [minute for mask in masks for interval in iter_intervals(mask) for minute in interval]
        minutes += _DEFAULT_MINUTE_RANGE
        return min(minutes) // 60 * 60, -(-max(minutes) // 60) * 60

    def get_unavailable_mask(self, column: GridColumn) -> int:
        """Return the minutes in which the room of `column` is closed or its person is absent."""
        if isinstance(column.resource, Attendee):
            return self.detector.get_absence_mask(column.resource, column.day)
        room_key = get_room_key(column.resource)
        if room_key not in self.detector.room_names:
            return 0
        return WHOLE_DAY_MASK & ~self.detector.open_masks.get((room_key, column.day), 0)

    def list_free_intervals(self, examination: Examination, column: GridColumn) -> list[tuple[int, int]]:
        """Return the start and end minutes of the intervals of `column` into which `examination` fits."""
        if not column.can_hold(examination):
            return []
        attendee_mask = self.detector.get_free_mask(examination, examination.attendees, column.day)
        return sorted(
            {
                (start, end)
                for room in self._list_rooms(examination, column)
                for start, end in iter_intervals(
                    attendee_mask
                    & ~self.get_unavailable_mask(GridColumn(column.day, room))
                    & ~self.detector.get_booking_mask(examination, get_room_key(room), column.day)
                )
                if end - start >= examination.duration_minutes
            }
        )

    def find_slot(self, examination: Examination, column: GridColumn, start_minute: int) -> Slot:
        """Return the slot at `start_minute`. For a person, the room is the current or a free one."""
        start = to_time(max(0, min(start_minute, MINUTES_PER_DAY - examination.duration_minutes)))
        slots = [
            Slot.from_duration(column.day, start, examination.duration_minutes, room)
            for room in self._list_rooms(examination, column)
        ]
        return min(slots, key=lambda slot: len(self.detector.find_slot_clashes(examination, slot)))

    def snap_start_minute(self, examination: Examination, column: GridColumn, minute: float) -> int:
        """Round `minute` to a step, or to the nearby edge of a free interval that lies between steps."""
        edges = [
            edge
            for start, end in self.list_free_intervals(examination, column)
            for edge in (start, end - examination.duration_minutes)
            if abs(edge - minute) <= STEP_MINUTES / 2
        ]
        return min(
            edges, key=lambda edge: abs(edge - minute), default=round(minute / STEP_MINUTES) * STEP_MINUTES
        )

    def list_free_starts(
        self, examination: Examination, columns: Sequence[GridColumn]
    ) -> list[tuple[int, int]]:
        """Return the column index and start minute of each free interval, in order."""
        return [
            (column_index, start)
            for column_index, column in enumerate(columns)
            for start, _ in self.list_free_intervals(examination, column)
        ]

    def _list_rooms(self, examination: Examination, column: GridColumn) -> list[str]:
        if isinstance(column.resource, str):
            return [column.resource]
        slot = self.slots.get(examination.id)
        return [*([slot.room] if slot else []), *self.detector.room_names.values()] or [""]

    def _is_used(self, column: GridColumn) -> bool:
        return bool(self.list_examination_ids(column)) or (
            isinstance(column.resource, str)
            and (get_room_key(column.resource), column.day) in self.detector.open_masks
        )
