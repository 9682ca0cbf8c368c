import gc
import weakref

from ml_core.experiments import methods
from ml_core.services.workspace import Workspace
from tests.support import synthetic_pool


def test_load_method_caches_until_pool_changes(workspace):
    workspace.store.add_records(synthetic_pool.generate_works(8), "synthetic")
    method = methods.load_method(workspace, "bm25")
    assert methods.load_method(workspace, "bm25") is method
    workspace.store.add_records(synthetic_pool.generate_works(16), "synthetic")
    assert methods.load_method(workspace, "bm25") is not method


def test_load_method_does_not_keep_closed_workspace_alive(tmp_path):
    workspace = Workspace(tmp_path)
    methods.load_method(workspace, "bm25")
    workspace.close()
    reference = weakref.ref(workspace)
    del workspace
    gc.collect()
    assert reference() is None
