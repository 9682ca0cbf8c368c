"""Provide the timers and the corpus reader that the benchmarks share."""

import json
import time
from contextlib import contextmanager
from dataclasses import dataclass


@dataclass(slots=True)
class Duration:
    """The elapsed time and the CPU time of all threads of this process."""

    wall_seconds: float = 0.0
    cpu_seconds: float = 0.0


@contextmanager
def measure_duration():
    """Yield a `Duration` that is filled when the block exits."""
    duration, wall_start, cpu_start = Duration(), time.perf_counter(), time.process_time()
    yield duration
    duration.wall_seconds = time.perf_counter() - wall_start
    duration.cpu_seconds = time.process_time() - cpu_start


def time_call(function, *arguments):
    """Return the wall-clock seconds of `function(*arguments)`."""
    start_time = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - start_time


def read_json_lines(path):
    with path.open(encoding="utf-8") as file:
        return [json.loads(line) for line in file if line.strip()]


def write_json_lines(path, records):
    path.write_text("\n".join(map(json.dumps, records)), encoding="utf-8")
