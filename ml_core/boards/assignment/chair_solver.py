"""Assign chairs to examinations, with three objectives in lexicographic order.

1. Maximise the number of examinations with a chair.
2. Minimise the sum of the squared loads.
3. Agree with a greedy assignment that keeps a chair for consecutive examinations in one room.

The first two are solved exactly, as an integer program for HiGHS.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import takewhile
from math import ceil

from ml_core.domain.timetable import Slot, get_room_key, to_minutes

# A longer break between two examinations in a room ends a run.
MAX_RUN_GAP_MINUTES = 30
_TIMEOUT_SECONDS = 20


@dataclass(frozen=True, slots=True)
class ChairRequest:
    """An examination that needs a chair. `candidate_keys` are free in `slot`, which is None if unknown."""

    candidate_keys: frozenset[int]
    slot: Slot | None = None


def solve_chairs(requests: Sequence[ChairRequest], base_loads: Mapping[int, int]) -> dict[int, int]:
    """Return the reviewer key by request index. `base_loads` counts the other chaired examinations."""
    import numpy as np
    from scipy.optimize import Bounds, LinearConstraint, milp
    from scipy.sparse import csr_array

    from ml_core.boards.assignment.overlaps import find_overlap_groups

    greedy_chairs = _assign_runs(requests, base_loads)
    pairs = [(index, key) for index, request in enumerate(requests) for key in sorted(request.candidate_keys)]
    if not pairs or _is_optimal(requests, base_loads, greedy_chairs):
        return greedy_chairs
    # Variables: the pairs, one per request that is 1 without a chair, and one per chair and unit of load.
    pair_variables = {pair: variable for variable, pair in enumerate(pairs)}
    load_weight = len(requests) + 1
    unfilled_cost = load_weight * (len(requests) * (max(base_loads.values(), default=0) + len(requests)) + 1)
    costs = [int(greedy_chairs.get(index) != key) for index, key in pairs] + [unfilled_cost] * len(requests)
    # Each constraint is (coefficient by variable, lower bound, upper bound).
    constraints = [
        ({pair_variables[index, key]: 1 for key in request.candidate_keys} | {len(pairs) + index: 1}, 1, 1)
        for index, request in enumerate(requests)
    ]
    overlap_groups = [group.tolist() for group in find_overlap_groups([request.slot for request in requests])]
    for key in sorted({key for _, key in pairs}):
        variables = {
            index: pair_variables[index, key]
            for index in range(len(requests))
            if (index, key) in pair_variables
        }
        load_variables = range(len(costs), len(costs) + len(variables))
        costs += [load_weight * (base_loads.get(key, 0) + unit) for unit in range(len(variables))]
        constraints.append((dict.fromkeys(variables.values(), 1) | dict.fromkeys(load_variables, -1), 0, 0))
        constraints += [
            ({variables[index]: 1 for index in group if index in variables}, 0, 1) for group in overlap_groups
        ]
    coefficients, lower_bounds, upper_bounds = zip(*constraints, strict=True)
    rows, columns, values = zip(
        *((row, *item) for row, terms in enumerate(coefficients) for item in terms.items()), strict=True
    )
    matrix = csr_array((values, (rows, columns)), shape=(len(constraints), len(costs)), dtype=float)
    result = milp(
        costs,
        constraints=LinearConstraint(matrix, lower_bounds, upper_bounds),
        integrality=(np.arange(len(costs)) < len(pairs)).astype(np.int64),
        bounds=Bounds(0, 1),
        # Presolve takes longer than solving, because the load variables of a chair are parallel columns.
        options={"mip_rel_gap": 0, "time_limit": _TIMEOUT_SECONDS, "presolve": False},
    )
    if not result.success or result.x is None:
        return greedy_chairs
    return dict(pairs[variable] for variable in np.flatnonzero(result.x[: len(pairs)] > 0.5))


def _is_optimal(
    requests: Sequence[ChairRequest], base_loads: Mapping[int, int], chairs: Mapping[int, int]
) -> bool:
    """Return True if `chairs` is complete, and no load that it raises exceeds the lowest by more than one."""
    loads = Counter(base_loads) + Counter(chairs.values())
    min_load = min(loads[key] for request in requests for key in request.candidate_keys)
    return len(chairs) == sum(bool(request.candidate_keys) for request in requests) and all(
        loads[key] <= min_load + 1 for key in chairs.values()
    )


def _is_overlapping(first: Slot | None, second: Slot | None) -> bool:
    return bool(
        first and second and first.day == second.day and first.start < second.end and second.start < first.end
    )


def _list_runs(requests: Sequence[ChairRequest]) -> list[list[int]]:
    """Group the request indices into runs of consecutive examinations in one room, longest first."""
    runs = [[index] for index, request in enumerate(requests) if not (request.slot and request.slot.room)]
    slots = {
        index: request.slot for index, request in enumerate(requests) if request.slot and request.slot.room
    }
    previous: Slot | None = None
    for index, slot in sorted(slots.items(), key=lambda item: (get_room_key(item[1].room), item[1])):
        if (
            previous
            and (previous.day, get_room_key(previous.room)) == (slot.day, get_room_key(slot.room))
            and 0 <= to_minutes(slot.start) - to_minutes(previous.end) <= MAX_RUN_GAP_MINUTES
        ):
            runs[-1].append(index)
        else:
            runs.append([index])
        previous = slot
    return sorted(runs, key=len, reverse=True)


def _assign_runs(requests: Sequence[ChairRequest], base_loads: Mapping[int, int]) -> dict[int, int]:
    """Repeatedly give a run's longest possible prefix to one chair, up to an even share of the load."""
    chairs: dict[int, int] = {}
    loads = Counter(base_loads)
    booked_slots: dict[int, list[Slot | None]] = defaultdict(list)
    all_keys = {key for request in requests for key in request.candidate_keys}
    even_load = ceil((len(requests) + sum(loads[key] for key in all_keys)) / max(len(all_keys), 1))

    def list_prefix(key: int, run: list[int]) -> list[int]:
        def is_available(index: int) -> bool:
            request = requests[index]
            return key in request.candidate_keys and not any(
                _is_overlapping(request.slot, slot) for slot in booked_slots[key]
            )

        return list(takewhile(is_available, run[: max(even_load - loads[key], 1)]))

    for run in _list_runs(requests):
        while run:
            prefixes = {key: list_prefix(key, run) for key in sorted(requests[run[0]].candidate_keys)}
            key = max(prefixes, key=lambda key: (len(prefixes[key]), -loads[key]), default=0)
            prefix = prefixes.get(key, [])
            chairs |= dict.fromkeys(prefix, key)
            loads[key] += len(prefix)
            booked_slots[key] += [requests[index].slot for index in prefix]
            run = run[max(len(prefix), 1) :]
    return chairs
