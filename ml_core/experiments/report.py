"""Define and format the results of a run. A report contains numbers and method names, never document text."""

from collections.abc import Callable, Sequence
from typing import Any

from msgspec import Struct, field

from ml_core.common.messages import Message

# Called with the plot name, the curve name, x and y.
type MetricCallback = Callable[[str, str, float, float], None]
# Cells by row name and column name. A cell is [value] or, with its 95% interval, [value, lower, upper].
type MetricTable = dict[str, dict[str, list[float]]]

# Decoding an integer as a plain `float` would turn a count of 52 into 52.0.
type Number = int | float

ACCURACY_PLOT = "accuracy"
# The tables whose first column is also drawn as bars.
BAR_CHART_TABLES = ("ranking", "penz", "language", "weights")


def ignore_metrics(plot: str, curve: str, x: float, y: float) -> None:
    """Discard a data point. This is the default `MetricCallback`."""


class ExperimentReport(Struct, kw_only=True):
    """The results of a run. `skipped_methods` maps a method name to the reason, as `Message` JSON."""

    metrics: dict[str, Number] = field(name="figures", default_factory=dict)
    tables: dict[str, MetricTable] = field(name="tables", default_factory=dict)
    curves: dict[str, dict[str, list[tuple[Number, float]]]] = field(name="curves", default_factory=dict)
    skipped_methods: dict[str, dict[str, Any]] = field(name="not_run", default_factory=dict)
    # The values of `MethodSpec.prerequisite` that this run satisfies.
    prepared_methods: list[str] = field(name="methods", default_factory=list)
    citation_weights: list[int] = field(name="citation_weights", default_factory=list)
    is_improvement: bool = field(name="won", default=False)
    data_fingerprint: str = field(name="fingerprint", default="")
    device: str = field(name="device", default="cpu")

    def add_point(self, plot: str, curve: str, x: float, y: float) -> None:
        self.curves.setdefault(plot, {}).setdefault(curve, []).append((x, y))


def get_table_title(table_name: str) -> Message:
    """Return the title of the table `table_name`."""
    return {
        "ranking": Message("Figures on theses that training has not seen"),
        "differences": Message("Difference from the first row, paired"),
        "penz": Message("Rank of the real supervisor"),
        "language": Message("MAP by language model"),
        "weights": Message("MAP by citation weights"),
        "orders": Message("MAP by order of the hybrid"),
    }[table_name]


def list_plot_names(report: ExperimentReport) -> list[str]:
    """Return the names of the plots of `report`: bar charts, the accuracy curve, then loss curves."""
    bar_chart_names = [
        table_name for table_name in BAR_CHART_TABLES if len(report.tables.get(table_name, ())) > 1
    ]
    return [*bar_chart_names, *sorted(report.curves, key=lambda plot: plot != ACCURACY_PLOT)]


def get_plot_title(plot_name: str) -> Message:
    """Return the title of the plot `plot_name`."""
    if plot_name in BAR_CHART_TABLES:
        return get_table_title(plot_name)
    return (
        Message("Accuracy at each rank")
        if plot_name == ACCURACY_PLOT
        else Message("Loss of {model}", model=plot_name)
    )


def list_column_names(rows: MetricTable) -> list[str]:
    """Return the column names of `rows` in order of first occurrence."""
    return list(dict.fromkeys(name for cells in rows.values() for name in cells))


def format_cell(cell: Sequence[float] | None, format_number: Callable[[float], str] = "{:.3f}".format) -> str:
    """Format `cell` as "value [lower; upper]", or as the value alone if it has no interval."""
    if not cell:
        return ""
    value, *bounds = map(format_number, cell)
    return f"{value} [{'; '.join(bounds)}]" if bounds else value


def format_markdown(report: ExperimentReport) -> str:
    """Return the tables of `report` as aligned Markdown, followed by the skipped methods."""
    blocks = []
    for table_name, rows in report.tables.items():
        column_names = list_column_names(rows)
        grid = [
            ["", *column_names],
            *(
                [row_name, *(format_cell(cells.get(name)) for name in column_names)]
                for row_name, cells in rows.items()
            ),
        ]
        widths = [max(map(len, cells)) for cells in zip(*grid, strict=True)]
        grid.insert(1, ["-" * width for width in widths])
        lines = [f"| {' | '.join(map(str.ljust, cells, widths, strict=True))} |" for cells in grid]
        blocks.append("\n".join([str(get_table_title(table_name)), "", *lines]))
    blocks += [
        f"{name}: not run. {Message.from_json(reason)}" for name, reason in report.skipped_methods.items()
    ]
    return "\n\n".join(blocks)
