"""Run the solver, and hold its best timetable until staff accept or discard it."""

import threading
from dataclasses import dataclass
from functools import partial

from PySide6.QtCore import Signal

from ml_core.common.progress import ProgressCallback
from ml_core.domain.timetable import Timetable
from ml_core.services.timetable import PeriodTimetable, propose_timetable
from reviewer_gui.app_context import AppContext
from reviewer_gui.job_runner import Job
from reviewer_gui.localization import format_number, tr
from reviewer_gui.pages.timetable.grid_model import GridModel
from reviewer_gui.widgets import Banner, create_button


@dataclass(frozen=True, slots=True)
class Proposal:
    """An unsaved `timetable` for the stored state `basis`."""

    basis: PeriodTimetable
    timetable: Timetable
    model: GridModel

    @staticmethod
    def from_timetable(basis: PeriodTimetable, timetable: Timetable) -> Proposal:
        return Proposal(basis, timetable, GridModel(basis.problem, timetable.slots))


class ProposalBar(Banner):
    """The state of the solver with Accept and Discard buttons. It is hidden while there is no run."""

    proposal_changed = Signal()
    # Emitted with the final `Proposal`, which the page saves.
    accepted = Signal(object)

    def __init__(self, context: AppContext) -> None:
        super().__init__()
        self._context = context
        self.proposal: Proposal | None = None
        self._job: Job | None = None
        # Set once staff accept. It also identifies the run, so that a discarded run's results are ignored.
        self._stop_event = threading.Event()
        self.discard_button = create_button(tr("Discard"), self.discard_proposal)
        self.accept_button = create_button(tr("Accept"), self.accept_proposal, variant="primary")
        self.body_layout.addWidget(self.discard_button)
        self.body_layout.addWidget(self.accept_button)

    @property
    def is_solving(self) -> bool:
        return self._job is not None

    @property
    def is_active(self) -> bool:
        return self.is_solving or self.proposal is not None

    def start_solving(self, basis: PeriodTimetable) -> None:
        """Solve `basis` in a job, and show each improvement."""
        jobs, workspace = self._context.jobs, self._context.workspace
        stop_event = self._stop_event = threading.Event()

        def post_improvement(timetable: Timetable) -> None:
            jobs.post_callback(self._show_improvement, stop_event, Proposal.from_timetable(basis, timetable))

        def solve_timetable(progress: ProgressCallback) -> Proposal:
            timetable = propose_timetable(
                workspace,
                basis,
                progress=progress,
                on_improvement=post_improvement,
                should_stop=stop_event.is_set,
            )
            return Proposal.from_timetable(basis, timetable)

        self._job = jobs.start_job(
            tr("Finding the times"), solve_timetable, partial(self._finish_solving, stop_event)
        )
        self._job.finished.connect(partial(self._discard_unfinished_run, stop_event))
        self._update_state()

    def accept_proposal(self) -> None:
        """Emit `accepted`, after stopping the solver if it is running."""
        if self.is_solving:
            self._stop_event.set()
            self._update_state()
        elif proposal := self.proposal:
            self.accepted.emit(proposal)

    def discard_proposal(self) -> None:
        if self._job:
            self._job.cancel()
        self._stop_event.set()
        self._job, self.proposal, self._stop_event = None, None, threading.Event()
        self._update_state()

    def _show_improvement(self, stop_event: threading.Event, proposal: Proposal) -> None:
        if stop_event is self._stop_event and self.is_solving:
            self.proposal = proposal
            self._update_state()

    def _finish_solving(self, stop_event: threading.Event, proposal: Proposal) -> None:
        if stop_event is self._stop_event:
            self._job, self.proposal = None, proposal
            self._update_state()
            if stop_event.is_set():
                self.accepted.emit(proposal)

    def _discard_unfinished_run(self, stop_event: threading.Event) -> None:
        if stop_event is self._stop_event and self.is_solving:
            self.discard_proposal()

    def _update_state(self) -> None:
        text = tr("Finding the times") + "…" if self.is_solving else ""
        if self.proposal:
            metrics = self.proposal.timetable.metrics
            figures = tr(
                "Scheduled: {scheduled} of {total} · examiners' days: {days} · hours of waiting: {hours} · "
                "room changes: {changes} · moved: {moved}",
                scheduled=len(self.proposal.model.slots),
                total=len(self.proposal.model.examinations),
                days=metrics.person_day_count,
                hours=format_number(metrics.idle_minutes / 60, 1),
                changes=metrics.room_change_count,
                moved=metrics.moved_count,
            )
            state = (
                tr("Still improving. You can accept at any time.")
                if self.is_solving
                else tr("Nothing is saved until you accept.")
            )
            text = f"{figures}\n{state}"
        self.set_message(text)
        self.accept_button.setEnabled(self.proposal is not None and not self._stop_event.is_set())
        self.proposal_changed.emit()
