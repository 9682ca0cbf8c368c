from ml_core.ranking.learning import adaptation


def test_adapt_weights_returns_none_for_small_pool(ranker):
    assert adaptation.adapt_weights(ranker.index, ranker.lookup_works, ranker.weights) is None


def test_is_significant_improvement_requires_one_standard_error():
    baseline = {"lead.mrr": [0.5] * 100}
    assert adaptation.is_significant_improvement({"lead.mrr": [1.0] * 20 + [0.5] * 80}, baseline)
    assert not adaptation.is_significant_improvement(
        {"lead.mrr": [1.0] * 26 + [0.0] * 25 + [0.5] * 49}, baseline
    )
    assert not adaptation.is_significant_improvement(baseline, baseline)
