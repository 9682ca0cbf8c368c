"""Attach each reviewer's current load to search results."""

from collections import Counter
from copy import replace

from ml_core.domain.exam_periods import get_exam_period
from ml_core.domain.records import SearchResult, SeatLoad, Submission, Suggestion
from ml_core.domain.rules import BoardRules
from ml_core.store import Store, boards, settings, submissions


class SeatLoadLookup:
    """The loads in the store, read once per period."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._rules = settings.load_settings(store, BoardRules)
        self._seat_counts_by_period: dict[str, Counter[int]] = {}

    def attach_loads(self, search_result: SearchResult, submission: Submission) -> SearchResult:
        """Return `search_result` with the `load` of each suggestion in the period of `submission`."""
        period = self._find_period(submission)
        if period not in self._seat_counts_by_period:
            self._seat_counts_by_period[period] = boards.count_seats_per_reviewer(self._store, period)

        def attach_load(suggestion: Suggestion) -> Suggestion:
            seat_count = self._seat_counts_by_period[period][suggestion.reviewer.key]
            seat_limit = self._rules.get_seat_limit(suggestion.reviewer.person)
            return replace(suggestion, load=SeatLoad(period, seat_count, seat_limit))

        return replace(search_result, suggestions=tuple(map(attach_load, search_result.suggestions)))

    def _find_period(self, submission: Submission) -> str:
        """Return the saved period, else that of the exam date, else the one that the Theses page opens."""
        saved = submissions.get_submission(self._store, submission.id) if submission.id else None
        if saved and saved.period:
            return saved.period
        if submission.exam_date:
            return get_exam_period(submission.exam_date)
        return next(iter(submissions.list_periods(self._store)), get_exam_period())
