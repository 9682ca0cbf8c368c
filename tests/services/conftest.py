import pytest

from ml_core.services.workspace import DEMO_POOL_PATH
from ml_core.sources.files import read_submissions
from ml_core.store import submissions


@pytest.fixture
def period(demo):
    """The demo's twelve sample theses, saved in one period."""
    for sample in read_submissions(DEMO_POOL_PATH.with_name("samples.jsonl")).rows:
        submissions.save_submission(demo.store, sample, "June")
    return "June"
