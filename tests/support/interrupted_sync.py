"""Run a sync against servers on loopback twice: once uninterrupted, and once killed halfway and resumed."""

import subprocess
import sys
import threading
import time
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from ml_core.sources.status import SyncOutcome
from ml_core.sources.sync_runner import sync_sources
from ml_core.store import Store
from tests.support.mock_http_server import MockHttpServer
from tests.support.mock_services import CURRENT_YEAR, MockUniversity

_PAGE_SIZE = 100
_POLL_INTERVAL_SECONDS = 0.1
_KILL_DELAY_SECONDS = 0.02
_SYNC_SCRIPT = """
import pathlib, sys
from ml_core.sources.sync_runner import sync_sources
from ml_core.store import Store
sync_sources(Store(pathlib.Path(sys.argv[1])))
"""


@dataclass(frozen=True, slots=True, kw_only=True)
class SyncMeasurements:
    """The costs of a full and of an incremental sync, and the state of the sync that was killed."""

    work_count: int
    request_count: int
    wall_seconds: float
    cpu_seconds: float
    incremental_request_count: int
    incremental_wall_seconds: float
    work_count_at_kill: int
    repeated_page_count: int
    is_resumed_pool_equal: bool


def get_pool_contents(store):
    """Return the people and works that the ranking reads, in an order that is independent of insertion."""
    reviewers = store.get_reviewers()
    people = sorted(
        (reviewer.person.name, repr(reviewer.person), reviewer.eligible) for reviewer in reviewers.values()
    )
    works = sorted(
        (
            pool_work.work.title,
            pool_work.work.abstract,
            [(reviewers[key].person.name, role) for key, role in pool_work.people],
        )
        for pool_work in store.iter_works()
    )
    return people, works


def start_sync_process(store):
    command = [sys.executable, "-c", _SYNC_SCRIPT, store.data_directory]
    return subprocess.Popen(command, cwd=Path(__file__).parents[2])


def measure_interrupted_sync(working_directory, person_count, thesis_count, publication_count):
    """Sync a `MockUniversity` of that size into two stores in `working_directory`."""
    with (
        closing(MockHttpServer()) as server,
        closing(Store(working_directory / "uninterrupted")) as reference_store,
        closing(Store(working_directory / "killed")) as killed_store,
    ):
        university = MockUniversity(server, person_count, thesis_count, publication_count)
        university.page_size = _PAGE_SIZE
        university.configure_sources(reference_store)
        wall_seconds, cpu_seconds = _time_sync(reference_store)
        request_count = len(server.requests)
        incremental_wall_seconds, _ = _time_sync(reference_store)
        incremental_request_count = len(server.requests) - request_count
        server.requests.clear()

        university.configure_sources(killed_store)
        _kill_sync_at_page(server, killed_store, (thesis_count + publication_count) // (2 * _PAGE_SIZE))
        assert killed_store.check_integrity()
        _, work_count_at_kill = killed_store.count_source_records("reposiTUm")
        _time_sync(killed_store)
        page_urls = [request.target for request in server.find_requests(f"from={CURRENT_YEAR - 10}")]
        expected_people, expected_works = get_pool_contents(reference_store)
        return SyncMeasurements(
            work_count=len(expected_works),
            request_count=request_count,
            wall_seconds=wall_seconds,
            cpu_seconds=cpu_seconds,
            incremental_request_count=incremental_request_count,
            incremental_wall_seconds=incremental_wall_seconds,
            work_count_at_kill=work_count_at_kill,
            repeated_page_count=len(page_urls) - len(set(page_urls)),
            is_resumed_pool_equal=get_pool_contents(killed_store) == (expected_people, expected_works),
        )


def _time_sync(store):
    """Return the wall and CPU seconds of a successful sync. The servers' threads are not in the CPU time."""
    wall_start, cpu_start = time.perf_counter(), time.thread_time()
    assert all(status.outcome is SyncOutcome.SUCCEEDED for status in sync_sources(store))
    return time.perf_counter() - wall_start, time.thread_time() - cpu_start


def _kill_sync_at_page(server, store, page_index):
    """Kill a sync process while it stores page `page_index`. The request for the next page blocks."""
    page_requested = threading.Event()

    def signal_and_respond(request):
        page_requested.set()
        return server.get_route_response(request)

    def block_until_exit(request):
        process.wait()

    server.inject_fault("/rest/", signal_and_respond, skip_count=page_index, repeat_count=1)
    server.inject_fault("/rest/", block_until_exit, skip_count=page_index, repeat_count=1)
    process = start_sync_process(store)
    while not page_requested.wait(_POLL_INTERVAL_SECONDS):
        assert process.poll() is None
    time.sleep(_KILL_DELAY_SECONDS)
    process.kill()
    process.wait()
    server.clear_faults()
