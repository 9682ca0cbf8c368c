"""Estimate the remaining time of a step from its rate of progress."""

from reviewer_gui.localization import tr

# A shorter interval covers only one or two requests.
_MIN_ELAPSED_SECONDS = 3
# Longer estimates are shown in hours.
_MAX_DISPLAYED_MINUTES = 89


class EtaEstimator:
    """Measures from a step's first report, so that the items of a resumed sync do not inflate the rate."""

    def __init__(self) -> None:
        self._step = ""
        self._start_seconds = 0.0
        self._start_count = 0

    def format_remaining_time(
        self, step: str, completed_count: int, total_count: int, now_seconds: float
    ) -> str:
        """Record a progress report, and return the estimate, or "" if there is none yet."""
        if step != self._step or not total_count or completed_count < self._start_count:
            self._step = step if total_count else ""
            self._start_seconds, self._start_count = now_seconds, completed_count
            return ""
        elapsed_seconds = now_seconds - self._start_seconds
        measured_count = completed_count - self._start_count
        if not measured_count or elapsed_seconds < _MIN_ELAPSED_SECONDS:
            return ""
        minutes = round((total_count - completed_count) * elapsed_seconds / measured_count / 60)
        if minutes < 1:
            return tr("under a minute left")
        if minutes <= _MAX_DISPLAYED_MINUTES:
            return tr("about {minutes} min left", minutes=minutes)
        return tr("about {hours} h left", hours=round(minutes / 60))
