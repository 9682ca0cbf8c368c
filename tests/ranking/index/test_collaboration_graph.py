import numpy as np
import pytest

from ml_core.ranking.index import collaboration_graph
from ml_core.ranking.index.collaboration_graph import CollaborationGraph
from ml_core.ranking.index.search_index import SearchIndex

REVIEWER_COUNT, DOCUMENT_COUNT = 30, 40


@pytest.mark.parametrize("max_link_count", [1, 4, REVIEWER_COUNT])
def test_propagate_values_equals_matrix_product(max_link_count, monkeypatch):
    monkeypatch.setattr(collaboration_graph, "_BLOCK_LINK_COUNT", 17)
    generator = np.random.default_rng(max_link_count)
    link_counts = generator.integers(1, max_link_count + 1, DOCUMENT_COUNT)
    is_linked = generator.random((REVIEWER_COUNT, DOCUMENT_COUNT)).argsort(axis=0) < link_counts
    weights = generator.random(is_linked.shape, np.float32) * is_linked
    reviewers, documents = is_linked.nonzero()
    index = SearchIndex(
        reviewer_keys=np.arange(REVIEWER_COUNT), link_reviewers=reviewers, link_documents=documents
    )
    adjacency = weights @ is_linked.T
    np.fill_diagonal(adjacency, 0)
    values = generator.random(REVIEWER_COUNT, np.float32)
    graph = CollaborationGraph(index, weights[is_linked])
    assert graph.propagate_values(values) == pytest.approx(adjacency @ values, rel=1e-5)
