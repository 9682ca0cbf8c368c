"""Hold a valid, possibly incomplete timetable, and evaluate changes to it incrementally."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ml_core.boards.timetable.instance import PERSON_DAY_COST, ROOM_CHANGE_COST, Instance, Placement
from ml_core.boards.timetable.intervals import create_mask, get_start_mask, list_minutes

# Start minute, end minute, room index and examination index.
type Booking = tuple[int, int, int, int]
# New placements by examination index. None unschedules the examination.
type Changes = Mapping[int, Placement | None]


@dataclass(slots=True)
class Move:
    """Changes that keep a solution valid, with the resulting bookings by (day, person) and cost deltas."""

    changes: Changes
    person_bookings: dict[tuple[int, int], list[Booking]]
    priority_delta: int
    attendance_delta: int
    room_change_delta: int


def _measure_day(bookings: Sequence[Booking]) -> tuple[int, int]:
    """Return the attendance cost (-1 for an overlap) and room changes of a person's sorted bookings."""
    if not bookings:
        return 0, 0
    cost, room_change_count = PERSON_DAY_COST, 0
    previous_end, _, previous_room, _ = bookings[0]
    for start, end, room, _ in bookings:
        if start < previous_end:
            return -1, 0
        cost += start - previous_end
        if room != previous_room:
            room_change_count += 1
        previous_end, previous_room = end, room
    return cost + ROOM_CHANGE_COST * room_change_count, room_change_count


class Solution:
    """The placement of each examination. A new solution holds the fixed ones only."""

    def __init__(self, instance: Instance) -> None:
        self.instance = instance
        self.placements: list[Placement | None] = [None] * len(instance.examinations)
        # By day and person, sorted.
        self.person_bookings: list[list[list[Booking]]] = [
            [[] for _ in range(instance.person_count)] for _ in instance.days
        ]
        # By day and room: the movable examinations, and the minutes that remain free.
        self.room_bookings: list[list[list[Booking]]] = [[[] for _ in masks] for masks in instance.open_masks]
        self.free_masks = [list(masks) for masks in instance.open_masks]
        self.priority_cost = sum(
            instance.get_priority_cost(index, None) for index in range(len(self.placements))
        )
        self.attendance_cost = 0
        self.room_change_count = 0
        self.apply_changes({index: fixed for index, fixed in enumerate(instance.fixed_placements) if fixed})

    @property
    def cost(self) -> tuple[int, int]:
        return self.priority_cost, self.attendance_cost

    def evaluate_changes(self, changes: Changes) -> Move | None:
        """Return the move that makes `changes`, or None if it books a person twice.

        The caller ensures that each start is in `Instance.start_masks` and that each room is free.
        """
        instance, current_bookings = self.instance, self.person_bookings
        new_bookings: dict[tuple[int, int], list[Booking]] = {}
        priority_delta = attendance_delta = 0
        for index, placement in changes.items():
            old_placement = self.placements[index]
            priority_delta += instance.get_priority_cost(index, placement)
            priority_delta -= instance.get_priority_cost(index, old_placement)
            attendance_delta += instance.get_placement_cost(index, placement)
            attendance_delta -= instance.get_placement_cost(index, old_placement)
            for person in instance.people[index]:
                if old_placement and (key := (old_placement[0], person)) not in new_bookings:
                    new_bookings[key] = [
                        item for item in current_bookings[key[0]][person] if item[3] not in changes
                    ]
                if placement:
                    day, start, room = placement
                    if (key := (day, person)) not in new_bookings:
                        new_bookings[key] = [
                            item for item in current_bookings[day][person] if item[3] not in changes
                        ]
                    new_bookings[key].append((start, start + instance.durations[index], room, index))
        room_change_delta = 0
        for (day, person), bookings in new_bookings.items():
            bookings.sort()
            new_cost, new_change_count = _measure_day(bookings)
            if new_cost < 0:
                return None
            old_cost, old_change_count = _measure_day(current_bookings[day][person])
            attendance_delta += new_cost - old_cost
            room_change_delta += new_change_count - old_change_count
        return Move(changes, new_bookings, priority_delta, attendance_delta, room_change_delta)

    def apply_move(self, move: Move) -> None:
        """Apply `move`, which was evaluated on the current state."""
        durations = self.instance.durations
        for (day, person), bookings in move.person_bookings.items():
            self.person_bookings[day][person] = bookings
        for index in move.changes:
            if old_placement := self.placements[index]:
                day, start, room = old_placement
                self.room_bookings[day][room].remove((start, start + durations[index], room, index))
                self.free_masks[day][room] |= create_mask(start, durations[index])
        for index, placement in move.changes.items():
            self.placements[index] = placement
            if placement and not self.instance.fixed_placements[index]:
                day, start, room = placement
                self.room_bookings[day][room].append((start, start + durations[index], room, index))
                self.free_masks[day][room] &= ~create_mask(start, durations[index])
        self.priority_cost += move.priority_delta
        self.attendance_cost += move.attendance_delta
        self.room_change_count += move.room_change_delta

    def apply_changes(self, changes: Changes) -> None:
        """Apply `changes`. Raises `ValueError` if they book a person twice."""
        move = self.evaluate_changes(changes)
        if move is None:
            raise ValueError(f"changes book a person twice: {changes}")
        self.apply_move(move)

    def restore_placements(self, placements: Sequence[Placement | None]) -> None:
        """Return to an earlier copy of `self.placements`."""
        self.apply_changes(
            {
                index: placement
                for index, placement in enumerate(placements)
                if placement != self.placements[index]
            }
        )

    def is_room_free(self, index: int, placement: Placement) -> bool:
        """Return True if the room of `placement` is free for the duration of examination `index`."""
        day, start, room = placement
        mask = create_mask(start, self.instance.durations[index])
        return self.free_masks[day][room] & mask == mask

    def list_unsettled_indices(self) -> list[int]:
        """Return the movable examinations that are not in their previous placement."""
        return [
            index
            for index in self.instance.movable_indices
            if self.placements[index] is None
            or self.placements[index] != self.instance.previous_placements[index]
        ]

    def list_free_starts(self, index: int, day: int) -> list[int]:
        """Return the starts on `day` with free attendees and a free room for the unscheduled `index`."""
        duration, start_mask = self.instance.durations[index], self.instance.start_masks[index][day]
        for person in self.instance.people[index]:
            for start, end, _, _ in self.person_bookings[day][person]:
                start_mask &= ~create_mask(0, end) | create_mask(0, start - duration + 1)
        roomless_mask = start_mask
        for room in self.instance.permitted_rooms[index]:
            if not roomless_mask:
                break
            roomless_mask &= ~get_start_mask(self.free_masks[day][room], duration)
        return list_minutes(start_mask & ~roomless_mask)

    def list_preferred_rooms(self, index: int, day: int, start: int) -> list[int]:
        """Return the permitted rooms, led by those that the attendees use closest to `start` on `day`."""
        permitted_rooms = self.instance.permitted_rooms[index]
        if len(permitted_rooms) == 1:
            return permitted_rooms
        distances_and_rooms = [
            (abs(booking[0] - start), booking[2])
            for person in self.instance.people[index]
            for booking in self.person_bookings[day][person]
        ]
        distances_and_rooms.sort()
        return [room for _, room in distances_and_rooms] + permitted_rooms

    def insert_greedily(self, index: int) -> None:
        """Put the unscheduled examination `index` into its cheapest free placement, if it has any."""
        best_move, has_tried_new_day = None, False
        for day, bookings_by_person in enumerate(self.person_bookings):
            # All days on which no attendee has another examination cost the same.
            is_new_day = not any(bookings_by_person[person] for person in self.instance.people[index])
            if is_new_day and has_tried_new_day:
                continue
            for start in self.list_free_starts(index, day):
                has_tried_new_day = has_tried_new_day or is_new_day
                placement = next(
                    (day, start, room)
                    for room in self.list_preferred_rooms(index, day, start)
                    if self.is_room_free(index, (day, start, room))
                )
                move = self.evaluate_changes({index: placement})
                if move and (best_move is None or move.attendance_delta < best_move.attendance_delta):
                    best_move = move
        if best_move:
            self.apply_move(best_move)

    def insert_at(self, index: int, placement: Placement) -> None:
        """Put the unscheduled examination `index` into `placement`, if that is valid."""
        if (
            self.instance.is_valid_placement(index, placement)
            and self.is_room_free(index, placement)
            and (move := self.evaluate_changes({index: placement}))
        ):
            self.apply_move(move)


def build_initial_solution(instance: Instance) -> Solution:
    """Keep each previous placement that is still valid, and insert the others, most constrained first."""
    solution = Solution(instance)
    for index in instance.movable_indices:
        if previous_placement := instance.previous_placements[index]:
            solution.insert_at(index, previous_placement)
    person_minutes = [0] * instance.person_count
    for people, duration in zip(instance.people, instance.durations, strict=True):
        for person in people:
            person_minutes[person] += duration

    def compute_flexibility(index: int) -> float:
        competing_minutes = sum(person_minutes[person] for person in instance.people[index])
        return sum(mask.bit_count() for mask in instance.start_masks[index]) / (1 + competing_minutes)

    for index in sorted(instance.movable_indices, key=compute_flexibility):
        if solution.placements[index] is None:
            solution.insert_greedily(index)
    return solution
