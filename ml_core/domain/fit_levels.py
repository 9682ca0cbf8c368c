"""Classify a fit as strong, good or weak."""

from ml_core.domain.records import FitLevel

# Two in five real supervisors reach the first, and three in four the second: see tests/benchmarks/cards.py.
STRONG_FIT_THRESHOLD = 0.52
GOOD_FIT_THRESHOLD = 0.42
FIT_DECIMALS = 2


def classify_fit(fit: float) -> FitLevel:
    """Return the level of `fit` after rounding it as it is displayed."""
    displayed_fit = round(fit, FIT_DECIMALS)
    if displayed_fit >= STRONG_FIT_THRESHOLD:
        return FitLevel.STRONG
    return FitLevel.GOOD if displayed_fit >= GOOD_FIT_THRESHOLD else FitLevel.WEAK
