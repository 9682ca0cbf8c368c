"""Start a run, and show its progress and loss curves."""

import time

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QProgressBar, QStackedWidget, QWidget

from ml_core.common.errors import UserError
from ml_core.common.messages import Message
from ml_core.experiments import optional_dependencies, runner
from ml_core.experiments.report import ExperimentReport
from reviewer_gui.app_context import AppContext
from reviewer_gui.job_runner import Job
from reviewer_gui.localization import tr
from reviewer_gui.pages.developer.plot_view import PlotView
from reviewer_gui.pages.developer.run_options_form import RunOptionsForm, get_task_names
from reviewer_gui.pages.sources.eta_estimator import EtaEstimator
from reviewer_gui.theme import SECTION_SPACING
from reviewer_gui.widgets import (
    Banner,
    ElidedLabel,
    EmptyState,
    Panel,
    create_button,
    create_column_layout,
    create_label,
    create_row_layout,
)

_PROGRESS_BAR_STEPS = 1000


class TrainingView(QWidget):
    """The options form, beside the progress and loss plot of the current run."""

    run_finished = Signal(object)
    _metric_logged = Signal(str, str, float, float)

    def __init__(self, context: AppContext) -> None:
        super().__init__()
        self._context, self._eta_estimator = context, EtaEstimator()
        self.job: Job | None = None
        self.options_form = RunOptionsForm()
        self.start_button = create_button(
            tr("Start the run"), self._start_run, icon="play", variant="primary"
        )
        self.cancel_button = create_button(tr("Cancel"), self._cancel_run)
        self.step_label, self.eta_label = ElidedLabel(role="strong"), create_label(role="muted")
        self.progress_bar = QProgressBar(textVisible=False)
        self.progress_bar.setAccessibleName(tr("Progress of the run"))
        self.plot_view = PlotView(context)
        self.notice_banner = Banner()
        self._plot_stack = QStackedWidget()
        self._plot_stack.addWidget(
            EmptyState(
                "chart",
                tr("Loss curves appear here"),
                tr("A run works in the background. You can go on searching, and cancelling changes nothing."),
            )
        )
        self._plot_stack.addWidget(self.plot_view)
        form_panel = Panel(
            (self.options_form, 1), create_row_layout(self.start_button, self.cancel_button, None)
        )
        form_panel.setFixedWidth(400)
        progress_panel = Panel(
            create_row_layout((self.step_label, 1), self.eta_label), self.progress_bar, (self._plot_stack, 1)
        )
        self.setLayout(
            create_column_layout(
                self.notice_banner,
                (create_row_layout(form_panel, (progress_panel, 1), spacing=SECTION_SPACING), 1),
            )
        )
        self._metric_logged.connect(self._add_point)
        self._set_running(False)
        if instructions := optional_dependencies.check_training_dependencies():
            self.notice_banner.set_message(
                tr(
                    "Retraining and the baselines are ready to run. Fine-tuning, other encoders and the "
                    "studies' networks need PyTorch, which is not installed. {advice}",
                    advice=instructions,
                )
            )

    def _set_running(self, is_running: bool) -> None:
        self.start_button.setEnabled(not is_running)
        self.options_form.setEnabled(not is_running)
        for widget in (self.cancel_button, self.progress_bar, self.step_label, self.eta_label):
            widget.setVisible(is_running)

    def _start_run(self) -> None:
        workspace, options = self._context.workspace, self.options_form.get_options()
        self.notice_banner.set_message("")
        self._eta_estimator = EtaEstimator()
        self.plot_view.set_plot(ExperimentReport(), "")
        self._plot_stack.setCurrentIndex(0)
        self._set_running(True)
        self.job = self._context.jobs.start_job(
            get_task_names()[options.task],
            lambda progress: runner.run_experiment_in_subprocess(
                workspace, options, progress, self._metric_logged.emit
            ),
            lambda change_set: self.run_finished.emit(change_set.result),
            self._show_error,
        )
        self.job.progress_changed.connect(self._show_progress)
        self.job.cancelled.connect(
            lambda: self.notice_banner.set_message(tr("The run was cancelled. Nothing has changed."))
        )
        self.job.finished.connect(lambda: self._set_running(False))

    def _cancel_run(self) -> None:
        if self.job:
            self.job.cancel()

    def _show_error(self, error: Exception) -> None:
        if isinstance(error, UserError):
            self.notice_banner.set_message(tr(error.message), "warning")
        else:
            self._context.report_error(error)

    def _show_progress(self, step: Message, completed_count: int, total_count: int) -> None:
        self.step_label.setText(tr(step))
        self.eta_label.setText(
            self._eta_estimator.format_remaining_time(
                tr(step), completed_count, total_count, time.monotonic()
            )
        )
        self.progress_bar.setRange(0, _PROGRESS_BAR_STEPS if total_count else 0)
        self.progress_bar.setValue(_PROGRESS_BAR_STEPS * completed_count // max(total_count, 1))

    def _add_point(self, plot: str, curve: str, x: float, y: float) -> None:
        self.plot_view.report.add_point(plot, curve, x, y)
        self._plot_stack.setCurrentWidget(self.plot_view)
        self.plot_view.set_plot(self.plot_view.report, plot)
