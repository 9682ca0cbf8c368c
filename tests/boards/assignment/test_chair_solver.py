import random
from collections import Counter
from datetime import date, time
from itertools import combinations, product

from ml_core.boards.assignment.chair_solver import ChairRequest, solve_chairs
from ml_core.domain.timetable import Slot

DAY = date(2027, 6, 21)


def is_feasible(requests, chairs):
    slots = [(key, requests[index].slot) for index, key in chairs.items() if requests[index].slot]
    return all(key in requests[index].candidate_keys for index, key in chairs.items()) and not any(
        key == other_key and max(slot.start, other.start) < min(slot.end, other.end)
        for (key, slot), (other_key, other) in combinations(slots, 2)
    )


def compute_objectives(chairs, base_loads):
    loads = Counter(base_loads) + Counter(chairs.values())
    return len(chairs), -sum(load**2 for load in loads.values())


def test_solve_chairs_matches_brute_force():
    incomplete_count = 0
    for seed in range(80):
        rng = random.Random(seed)
        requests = [
            ChairRequest(
                frozenset(rng.sample([1, 2, 3], rng.randint(0, 3))),
                Slot.from_duration(DAY, time(rng.randint(9, 11)), rng.choice([60, 90]), rng.choice("AB"))
                if rng.random() < 0.85
                else None,
            )
            for _ in range(6)
        ]
        base_loads = {key: rng.randint(0, 3) for key in (1, 2, 3)}
        solutions = (
            {index: key for index, key in enumerate(keys) if key}
            for keys in product(*([0, *request.candidate_keys] for request in requests))
        )
        expected = max(
            compute_objectives(chairs, base_loads) for chairs in solutions if is_feasible(requests, chairs)
        )
        chairs = solve_chairs(requests, base_loads)
        assert is_feasible(requests, chairs), seed
        assert compute_objectives(chairs, base_loads) == expected, seed
        incomplete_count += len(chairs) < sum(bool(request.candidate_keys) for request in requests)
    assert incomplete_count > 10


def test_solve_chairs_keeps_one_chair_per_run():
    requests = [
        ChairRequest(frozenset({1, 2, 3}), Slot.from_duration(DAY, time(hour), 60, room))
        for hour in (9, 10, 11)
        for room in "ABC"
    ]
    chairs = solve_chairs(requests, {})
    assert len(chairs) == 9
    assert len({(key, requests[index].slot.room) for index, key in chairs.items()}) == 3
