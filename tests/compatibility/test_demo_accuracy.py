"""Check accuracy for regressions with the real encoder. This says nothing about accuracy on a real pool."""

import json

# Version 1.1.0 reached an MRR of 0.898 (BM25: 0.860) and a committee recall at 10 of 0.906 (BM25: 0.625).
# The int8 encoder differs between processors, and one thesis falling to rank 2 costs 0.016 of MRR.
MIN_MRR = 0.85
MRR_TOLERANCE = 0.02
MIN_COMMITTEE_RECALL = 0.8


def test_evaluate_reaches_minimum_and_bm25_on_held_out_demo_theses(cli) -> None:
    report = json.loads(cli("--demo", "evaluate", "--compare", "--format", "json").stdout)
    default, bm25 = (report["tables"]["ranking"][method] for method in ("default", "bm25"))
    assert report["cases"] == 32
    assert default["lead.mrr"][0] >= max(MIN_MRR, bm25["lead.mrr"][0] - MRR_TOLERANCE)
    assert default["board.recall10"][0] >= max(MIN_COMMITTEE_RECALL, bm25["board.recall10"][0])
