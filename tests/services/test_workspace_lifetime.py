import multiprocessing
from concurrent.futures import ThreadPoolExecutor

import pytest

from ml_core.common.paths import SAMPLE_PDF_PATH
from ml_core.common.progress import CancelledError
from ml_core.services.submission_files import extract_pdf, warm_up_pdf_extraction


def test_close_releases_resources_when_last_user_exits(workspace):
    with workspace.in_use():
        with workspace.in_use():
            workspace.store.set_value("key", 1)
            workspace.close()
        worker_pool = workspace.pdf_workers
        assert worker_pool.extract_thesis(SAMPLE_PDF_PATH).submission.title
        assert workspace.store.get_value("key") == 1
        (wal_path,) = workspace.data_directory.glob("*-wal")
    # SQLite removes the write-ahead log when the last connection closes.
    assert not wal_path.exists()
    with pytest.raises(CancelledError):
        worker_pool.extract_thesis(SAMPLE_PDF_PATH)


@pytest.mark.parametrize("has_ranker_manager", [False, True])
def test_close_cancels_ranker_loading_of_remaining_user(workspace, has_ranker_manager):
    with workspace.in_use():
        if has_ranker_manager:
            assert workspace.ranker_manager.current_ranker is None
        workspace.close()
        with pytest.raises(CancelledError):
            workspace.ranker_manager.get_ranker()


def test_in_use_raises_after_close(workspace):
    workspace.close()
    with pytest.raises(CancelledError), workspace.in_use():
        pytest.fail("The block must not run.")


def test_close_terminates_single_pdf_worker_used_for_sequential_requests(workspace):
    initial_children = set(multiprocessing.active_children())
    warm_up_pdf_extraction(workspace)
    assert extract_pdf(workspace, SAMPLE_PDF_PATH) == extract_pdf(workspace, SAMPLE_PDF_PATH)
    (worker,) = set(multiprocessing.active_children()) - initial_children
    workspace.close()
    assert not worker.is_alive()


def test_lazy_members_are_created_once_for_concurrent_callers(workspace):
    def get_member_ids(_):
        return id(workspace.ranker_manager), id(workspace.pdf_workers), id(workspace.get_cache(dict))

    with ThreadPoolExecutor(4) as executor:
        assert len(set(executor.map(get_member_ids, range(8)))) == 1
