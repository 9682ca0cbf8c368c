"""Check given slots against absences, room availability and each other, without a solver."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from datetime import date

from ml_core.boards.timetable.intervals import (
    WHOLE_DAY_MASK,
    build_absence_masks,
    build_room_masks,
    iter_intervals,
    to_mask,
)
from ml_core.common.messages import Message
from ml_core.domain.timetable import (
    Attendee,
    Clash,
    ClashKind,
    Examination,
    Slot,
    TimetableProblem,
    format_time,
    get_room_key,
    to_time,
)

# A person, or a room by its key.
type Resource = Attendee | str


class ClashDetector:
    """Answers where an examination may go, given the `slots` of all examinations by id.

    A slot's room may be empty. A room without any entry in `room_availability` is never reported as closed.
    """

    def __init__(self, problem: TimetableProblem, slots: Mapping[str, Slot]) -> None:
        self.open_masks = dict(build_room_masks(problem.room_availability))
        self.room_names = {get_room_key(slot.room): slot.room for slot in reversed(problem.room_availability)}
        self.labels = {examination.id: examination.display_label for examination in problem.examinations}
        self._absence_masks = build_absence_masks(problem.absences)
        self._bookings: dict[tuple[Resource, date], list[tuple[Examination, Slot, int]]] = defaultdict(list)
        for examination in problem.examinations:
            if slot := slots.get(examination.id):
                booking = (examination, slot, to_mask(slot))
                resources: list[Resource] = [*examination.attendees, get_room_key(slot.room)]
                for resource in filter(None, dict.fromkeys(resources)):
                    self._bookings[resource, slot.day].append(booking)

    def find_slot_clashes(self, examination: Examination, slot: Slot) -> list[Clash]:
        """Return why `examination` cannot take place in `slot`. Its own current slot is ignored."""
        mask, room_key = to_mask(slot), get_room_key(slot.room)
        clashes = []
        for attendee in dict.fromkeys(examination.attendees):
            if mask & self.get_absence_mask(attendee, slot.day):
                message = Message("{name} is not available at this time.", name=attendee.name)
                clashes.append(Clash(kind=ClashKind.PERSON_ABSENT, message=message, attendee=attendee))
            clashes += self._find_booking_clashes(examination, attendee, slot)
        if room_key in self.room_names and mask & ~self.open_masks.get((room_key, slot.day), 0):
            message = Message("{room} is not free at this time.", room=slot.room)
            clashes.append(Clash(kind=ClashKind.ROOM_CLOSED, message=message))
        return clashes + self._find_booking_clashes(examination, room_key, slot)

    def list_free_intervals(self, examination: Examination) -> list[Slot]:
        """Return the maximal intervals within which `examination` may be put, ignoring its fixed values."""
        intervals = []
        attendee_masks: dict[date, int] = {}
        for (room_key, day), open_mask in self.open_masks.items():
            if day not in attendee_masks:
                attendee_masks[day] = self.get_free_mask(examination, examination.attendees, day)
            free_mask = open_mask & attendee_masks[day] & ~self.get_booking_mask(examination, room_key, day)
            intervals += [
                Slot(day, to_time(start), to_time(end), self.room_names[room_key])
                for start, end in iter_intervals(free_mask)
                if end - start >= examination.duration_minutes
            ]
        return sorted(intervals)

    def get_absence_mask(self, attendee: Attendee, day: date) -> int:
        """Return the minutes of `day` in which `attendee` is absent."""
        return self._absence_masks.get((attendee, day), 0)

    def get_booking_mask(self, examination: Examination, resource: Resource, day: date) -> int:
        """Return the minutes of `day` in which examinations other than `examination` occupy `resource`."""
        mask = 0
        for other, _, other_mask in self._bookings.get((resource, day), ()):
            if other.id != examination.id:
                mask |= other_mask
        return mask

    def get_free_mask(self, examination: Examination, attendees: Iterable[Attendee], day: date) -> int:
        """Return the minutes of `day` in which all `attendees` are free for `examination`."""
        mask = WHOLE_DAY_MASK
        for attendee in attendees:
            mask &= ~(
                self.get_absence_mask(attendee, day) | self.get_booking_mask(examination, attendee, day)
            )
        return mask

    def _find_booking_clashes(self, examination: Examination, resource: Resource, slot: Slot) -> list[Clash]:
        attendee = resource if isinstance(resource, Attendee) else None
        mask = to_mask(slot)
        return [
            Clash(
                kind=ClashKind.PERSON_BOOKED if attendee else ClashKind.ROOM_BOOKED,
                message=Message(
                    "{name} is booked for {examination} from {start} to {end}.",
                    name=attendee.name if attendee else slot.room,
                    examination=other.display_label,
                    start=format_time(other_slot.start),
                    end=format_time(other_slot.end),
                ),
                attendee=attendee,
                other_examination_id=other.id,
            )
            for other, other_slot, other_mask in self._bookings.get((resource, slot.day), ())
            if other.id != examination.id and other_mask & mask
        ]


def find_clashes(problem: TimetableProblem, slots: Mapping[str, Slot]) -> dict[str, list[Clash]]:
    """Return the clashes of each examination in `slots` that has any, by examination id."""
    detector = ClashDetector(problem, slots)
    return {
        examination.id: clashes
        for examination in problem.examinations
        if examination.id in slots
        and (clashes := detector.find_slot_clashes(examination, slots[examination.id]))
    }
