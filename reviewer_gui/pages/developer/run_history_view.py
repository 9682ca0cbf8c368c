"""Show saved runs with their options, metrics and plots."""

from functools import partial

from PySide6.QtWidgets import QStackedWidget, QWidget

from ml_core.common.messages import Message
from ml_core.common.serialization import get_values_by_key
from ml_core.experiments import report as reports
from ml_core.experiments import runs
from ml_core.experiments.options import ExperimentKind, ExperimentOptions
from ml_core.experiments.runs import ExperimentRun
from reviewer_gui.app_context import AppContext
from reviewer_gui.localization import format_date, format_number, tr
from reviewer_gui.pages.developer.plot_view import PlotView
from reviewer_gui.pages.developer.run_options_form import get_task_names
from reviewer_gui.theme import SECTION_SPACING
from reviewer_gui.widgets import (
    Banner,
    EmptyState,
    ObjectTableView,
    Panel,
    TableColumn,
    ask_confirmation,
    clear_layout,
    create_button,
    create_column_layout,
    create_combo_box,
    create_label,
    create_row_layout,
)

_METRIC_DECIMALS = 3
_MAX_COLUMNS_WITHOUT_SCROLLING = 3

type MetricsRow = tuple[str, dict[str, list[float]]]


def _format_primary_metric(run: ExperimentRun) -> str:
    primary_metrics = list(run.report.metrics.items())[:1]
    return "".join(
        f"{name.upper()} {format_number(value, _METRIC_DECIMALS)}" for name, value in primary_metrics
    )


def _format_run_metadata(run: ExperimentRun) -> str:
    defaults = get_values_by_key(ExperimentOptions(task=run.options.task))
    changed_options = {
        name: value
        for name, value in get_values_by_key(run.options).items()
        if value != defaults[name] or name == "seed"
    }
    option_texts = {
        name: ", ".join(value) if isinstance(value, tuple | dict) else value
        for name, value in changed_options.items()
    }
    counts = {name: value for name, value in run.report.metrics.items() if isinstance(value, int)}
    return " · ".join(
        [
            tr(
                "{seconds} s on {device}",
                seconds=format_number(run.duration_seconds),
                device=run.report.device.upper(),
            ),
            tr("data {fingerprint}", fingerprint=run.report.data_fingerprint),
            *(f"{name} {value}" for name, value in (option_texts | counts).items()),
        ]
    )


def _create_metrics_table(table_name: str, rows: reports.MetricTable) -> ObjectTableView:
    def create_column(column_name: str) -> TableColumn[MetricsRow]:
        def format_row(row: MetricsRow) -> str:
            return reports.format_cell(
                row[1].get(column_name), partial(format_number, decimals=_METRIC_DECIMALS)
            )

        has_intervals = any(len(cells.get(column_name, ())) > 1 for cells in rows.values())
        return TableColumn(
            column_name,
            format_row,
            165 if has_intervals else 104,
            lambda row: row[1].get(column_name, []),
            is_numeric=True,
        )

    # A width of 0 stretches the name column. Wide tables use a fixed width and scroll horizontally.
    column_names = reports.list_column_names(rows)
    name_width = 0 if len(column_names) <= _MAX_COLUMNS_WITHOUT_SCROLLING else 170
    name_column: TableColumn[MetricsRow] = TableColumn("", lambda row: row[0], name_width)
    table = ObjectTableView(
        tr(reports.get_table_title(table_name)), [name_column, *map(create_column, column_names)]
    )
    table.set_rows(rows.items())
    table.resizeColumnsToContents()
    return table


class RunHistoryView(QStackedWidget):
    """The list of runs, beside one table or plot of the selected run."""

    def __init__(self, context: AppContext) -> None:
        super().__init__()
        self._context, self._active_run_name = context, ""
        self.table = ObjectTableView(
            tr("Runs"),
            [
                TableColumn(
                    tr("Run"),
                    lambda run: run.name,
                    severity_getter=lambda run: "success" if run.name == self._active_run_name else None,
                ),
                TableColumn(
                    tr("Date"), lambda run: format_date(run.started_at), 100, lambda run: run.started_at
                ),
                TableColumn(tr("Result"), _format_primary_metric, 100, is_numeric=True),
            ],
            key=lambda run: run.name,
        )
        self.table.setFixedWidth(330)
        self.title_label = create_label(role="heading")
        self.metadata_label = create_label(role="small", word_wrap=True, selectable=True)
        self.result_banner = Banner()
        self.activate_button = create_button(tr("Put to use"), self._activate_selected_run, icon="check")
        self.delete_button = create_button(
            tr("Delete run"), self._delete_selected_run, icon="delete", icon_only=True
        )
        self.view_combo_box = create_combo_box(tr("Table or plot"))
        self.plot_view = PlotView(context)
        self.save_plot_button = create_button(tr("Save plot"), self.plot_view.save_plot, icon="export")
        self._table_layout = create_column_layout()
        details_panel = Panel(
            create_row_layout((self.title_label, 1), self.activate_button, self.delete_button),
            self.metadata_label,
            self.result_banner,
            create_row_layout((self.view_combo_box, 1), self.save_plot_button),
            (self._table_layout, 1),
            (self.plot_view, 100),
        )
        content_widget = QWidget()
        content_widget.setLayout(create_row_layout(self.table, (details_panel, 1), spacing=SECTION_SPACING))
        self.addWidget(
            EmptyState(
                "list", tr("No runs yet"), tr("Every finished run is kept here with its figures and plots.")
            )
        )
        self.addWidget(content_widget)
        self.table.selection_changed.connect(self._show_selected_run)
        self.view_combo_box.activated.connect(self._show_selected_view)

    def set_runs(self, saved_runs: list[ExperimentRun], active_run_name: str, run_to_select: str) -> None:
        """Show `saved_runs`. Select `run_to_select` unless it is empty, otherwise keep the selection."""
        self._active_run_name = active_run_name
        self.setCurrentIndex(bool(saved_runs))
        self.table.set_rows(saved_runs)
        if saved_runs and (run_to_select or not self.table.get_current_row()):
            self.table.select_rows(run_to_select or saved_runs[0].name)
        self._show_selected_run()

    def _show_selected_run(self) -> None:
        if (run := self.table.get_current_row()) is None:
            return
        report, is_active = run.report, run.name == self._active_run_name
        self.title_label.setText(f"{run.name} · {get_task_names()[run.options.task]}")
        self.metadata_label.setText(_format_run_metadata(run))
        self.activate_button.setVisible(run.options.task == ExperimentKind.RANKER and not is_active)
        self.delete_button.setEnabled(not is_active)
        if run.options.task != ExperimentKind.RANKER:
            skip_reasons = {
                name: tr(Message.from_json(reason)) for name, reason in report.skipped_methods.items()
            }
            warning_text = tr(
                "Not run: {names}. {reason}",
                names=", ".join(skip_reasons),
                reason=next(iter(skip_reasons.values()), ""),
            )
            self.result_banner.set_message(warning_text if skip_reasons else "", "warning")
        elif report.is_improvement:
            self.result_banner.set_message(tr("It beat the ranker that was in use."), "success")
        else:
            self.result_banner.set_message(
                tr("It did not beat the ranker that was in use by more than chance."), "neutral"
            )
        self.view_combo_box.clear()
        for name in report.tables:
            self.view_combo_box.addItem(
                tr("Table: {title}", title=reports.get_table_title(name)), f"table {name}"
            )
        for name in reports.list_plot_names(report):
            self.view_combo_box.addItem(
                tr("Plot: {title}", title=reports.get_plot_title(name)), f"plot {name}"
            )
        self._show_selected_view()

    def _show_selected_view(self) -> None:
        kind, _, name = (self.view_combo_box.currentData() or "").partition(" ")
        report = self.table.get_current_row().report
        clear_layout(self._table_layout)
        if kind == "table":
            self._table_layout.addWidget(_create_metrics_table(name, report.tables[name]))
        self.plot_view.setVisible(kind != "table")
        self.plot_view.set_plot(report, name if kind == "plot" else "")
        self.save_plot_button.setEnabled(kind == "plot")

    def _activate_selected_run(self) -> None:
        run = self.table.get_current_row()
        question = tr("This run did not beat the ranker that was in use. You can go back with one click.")
        if run.report.is_improvement or ask_confirmation(
            self, tr("Use it anyway?"), question, tr("Put to use")
        ):
            self._context.jobs.submit_write(partial(runs.activate_run, self._context.workspace, run))

    def _delete_selected_run(self) -> None:
        run, context = self.table.get_current_row(), self._context
        if ask_confirmation(
            self, tr("Delete {name}?", name=run.name), tr("What it trained is lost."), tr("Delete run")
        ):
            context.jobs.submit_write(partial(runs.delete_run, context.workspace, run))
