from build_scripts.lexicon_gaps import LexiconGap, find_lexicon_gaps

BRIDGE_PAIRS = [(f"Bridges of {city}", f"Brücken in {city}") for city in ("Graz", "Linz", "Wels")]


def test_find_lexicon_gaps_proposes_cooccurring_word_for_unknown_word():
    pairs = [(f"Midges at {city}", f"Gnitzen bei {city}") for city in ("Graz", "Linz", "Wels")]
    assert list(find_lexicon_gaps(pairs + BRIDGE_PAIRS)) == [LexiconGap("Gnitzen", 3, "Gnitzen", "midges")]


def test_find_lexicon_gaps_reports_wrong_sense():
    pairs = [(f"Benches of {city}", f"Brücken in {city}") for city in ("Graz", "Linz", "Wels")]
    assert list(find_lexicon_gaps(pairs)) == [LexiconGap("Brücken", 3, "bridges", "benches")]


def test_find_lexicon_gaps_skips_word_below_minimum_thesis_count():
    assert list(find_lexicon_gaps([("Midges", "Gnitzen")] * 2)) == []
