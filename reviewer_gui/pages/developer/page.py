"""Assemble the Developer page."""

from functools import partial

from PySide6.QtWidgets import QTabWidget

from ml_core.experiments import methods, runs
from ml_core.experiments.runs import ExperimentRun
from reviewer_gui.app_context import AppContext
from reviewer_gui.localization import tr
from reviewer_gui.pages.base_page import BasePage
from reviewer_gui.pages.developer.comparison_view import ComparisonView
from reviewer_gui.pages.developer.run_history_view import RunHistoryView
from reviewer_gui.pages.developer.training_view import TrainingView
from reviewer_gui.widgets import create_button


class DeveloperPage(BasePage):
    """Shows the active ranker's name above the training, run history and comparison tabs."""

    def __init__(self, context: AppContext) -> None:
        super().__init__(context)
        self._loader, self._run_to_select = context.jobs.create_request_worker(), ""
        self.rollback_button = create_button(
            tr("Go back to the previous ranker"), self._restore_previous_ranker, icon="undo"
        )
        self.add_header(tr("Developer"), self.rollback_button)
        self.rollback_button.hide()
        self.training_view = TrainingView(context)
        self.run_history_view = RunHistoryView(context)
        self.comparison_view = ComparisonView(context)
        self.tab_widget = QTabWidget()
        self.tab_widget.addTab(self.training_view, tr("Training"))
        self.tab_widget.addTab(self.run_history_view, tr("Runs"))
        self.tab_widget.addTab(self.comparison_view, tr("Side by side"))
        self.body_layout.addWidget(self.tab_widget, 1)
        self.training_view.run_finished.connect(self._show_finished_run)

    def refresh_data(self) -> None:
        workspace = self.context.workspace
        self._loader.submit_request(
            lambda: (
                runs.list_runs(workspace),
                runs.get_active_run_name(workspace),
                methods.list_available_methods(workspace),
            ),
            lambda loaded_values: self._show_runs(*loaded_values),
        )

    def _show_runs(
        self, saved_runs: list[ExperimentRun], active_run_name: str, method_names: list[str]
    ) -> None:
        self.subtitle_label.setText(
            tr("Ranker in use: {name}", name=active_run_name or tr("the product's own"))
        )
        self.rollback_button.setVisible(bool(active_run_name))
        self.training_view.options_form.set_active_run_name(active_run_name)
        self.run_history_view.set_runs(saved_runs, active_run_name, self._run_to_select)
        self.comparison_view.set_methods(method_names)
        self._run_to_select = ""

    def _restore_previous_ranker(self) -> None:
        self.context.jobs.submit_write(partial(runs.restore_previous_ranker, self.context.workspace))

    def _show_finished_run(self, run: ExperimentRun) -> None:
        self._run_to_select = run.name
        self.tab_widget.setCurrentWidget(self.run_history_view)
        if run.report.is_improvement:
            self.context.show_notification(tr("{name} won and takes over.", name=run.name))
        else:
            self.context.show_notification(tr("{name} has finished.", name=run.name))
