from ml_core.ranking.learning import temporal_splits


def test_iter_split_boundaries_excludes_query_and_later_works(ranker):
    index, previous_query_keys = ranker.index, set()
    for link_mask, query_documents in temporal_splits.iter_split_boundaries(index):
        earlier_index = index.filter_links(link_mask)
        assert not set(index.work_keys[query_documents]) & (
            set(earlier_index.work_keys) | previous_query_keys
        )
        assert earlier_index.years.max() <= index.years[query_documents].min()
        previous_query_keys |= set(index.work_keys[query_documents])
    assert len(previous_query_keys) > 100
