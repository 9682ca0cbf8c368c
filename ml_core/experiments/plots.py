"""Draw a report's curves and bar charts with matplotlib."""

from collections.abc import Callable
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from typing import Any

from matplotlib.axes import Axes
from matplotlib.colors import TABLEAU_COLORS
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from ml_core.common.errors import UserError
from ml_core.common.messages import Message
from ml_core.experiments.report import (
    ACCURACY_PLOT,
    BAR_CHART_TABLES,
    ExperimentReport,
    MetricTable,
    get_plot_title,
)
from ml_core.export.output_files import write_export_file

_SERIES_COLORS = tuple(TABLEAU_COLORS.values())
_LEGEND_LINE_INCHES = 0.13
_LINE_STYLES = ("-", "--", ":", "-.")
_MAX_INLINE_LEGEND_ENTRIES = 4
_EXPORT_DPI = 150
_EXPORT_WIDTH_INCHES = 8
_MIN_EXPORT_HEIGHT_INCHES = 4
_EXPORT_ROW_INCHES = 0.2

type MessageTranslator = Callable[[Message], str]


@dataclass(frozen=True, slots=True)
class PlotColors:
    """The colours of a plot. Saved files always use the defaults."""

    background: str = "#ffffff"
    text: str = "#1b2330"
    grid: str = "#e0e4eb"


def _create_figure(
    report: ExperimentReport,
    plot_name: str,
    size_inches: tuple[float, float],
    translate: MessageTranslator,
    colors: PlotColors,
) -> Figure:
    figure = Figure(size_inches, facecolor=colors.background, layout="constrained")
    axes = figure.add_subplot(facecolor=colors.background)
    if plot_name in BAR_CHART_TABLES:
        _draw_bars(axes, report.tables[plot_name], colors)
    else:
        _draw_curves(axes, report, plot_name, translate, colors)
    figure.suptitle(
        translate(get_plot_title(plot_name)), color=colors.text, size=10, weight="bold", x=0.01, ha="left"
    )
    axes.tick_params(colors=colors.text, labelsize=8, length=0)
    axes.spines[:].set_visible(False)
    axes.set_axisbelow(True)
    for label in (axes.xaxis.label, axes.yaxis.label):
        label.set(color=colors.text, size=9)
    return figure


def _draw_bars(axes: Axes, rows: MetricTable, colors: PlotColors) -> None:
    column = next(iter(next(iter(rows.values()))))
    values, lower_bounds, upper_bounds = zip(*(cells[column] for cells in rows.values()), strict=True)
    bar_colors = [_SERIES_COLORS[name == "default"] for name in rows]
    axes.barh(list(rows), values, height=0.62, color=bar_colors)
    axes.hlines(list(rows), lower_bounds, upper_bounds, color=colors.text, linewidth=1)
    axes.invert_yaxis()
    axes.margins(y=0.02)
    axes.set_xlabel(column)
    axes.grid(axis="x", color=colors.grid)


def _draw_curves(
    axes: Axes, report: ExperimentReport, plot_name: str, translate: MessageTranslator, colors: PlotColors
) -> None:
    labels = {"training": translate(Message("Training")), "validation": translate(Message("Validation"))}
    curves = report.curves[plot_name]
    for curve_index, (name, points) in enumerate(curves.items()):
        line_style = _LINE_STYLES[curve_index // len(_SERIES_COLORS) % len(_LINE_STYLES)]
        line_options = (
            {"color": colors.text, "linewidth": 2.2}
            if name == "default"
            else {"color": _SERIES_COLORS[curve_index % len(_SERIES_COLORS)]}
        )
        marker = "o" if len(points) == 1 else ""
        axes.plot(
            *zip(*points, strict=True), line_style + marker, label=labels.get(name, name), **line_options
        )
    if plot_name == ACCURACY_PLOT:
        axes.set(
            xscale="log",
            xlabel=translate(Message("Rank")),
            ylabel=translate(Message("Accuracy")),
            ylim=(0, 1.02),
        )
        axes.xaxis.set_major_formatter("{x:.0f}")
    else:
        x_label = Message("Step") if plot_name == "ranker" else Message("Epoch")
        axes.set(xlabel=translate(x_label), ylabel=translate(Message("Loss")))
        axes.set_xlim(0, max(axes.get_xlim()[1], 1))
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.grid(color=colors.grid)
    legend_position: dict[str, Any] = (
        {"loc": "center left", "bbox_to_anchor": (1, 0.5)} if len(curves) > _MAX_INLINE_LEGEND_ENTRIES else {}
    )
    column_count = 1 + int(len(curves) * _LEGEND_LINE_INCHES / axes.bbox.height * axes.figure.dpi)
    axes.legend(
        ncols=column_count,
        frameon=False,
        labelcolor=colors.text,
        fontsize=7 if legend_position else 9,
        labelspacing=0.25,
        **legend_position,
    )


def render_png(
    report: ExperimentReport,
    plot_name: str,
    size_inches: tuple[float, float],
    dpi: float,
    translate: MessageTranslator,
    colors: PlotColors,
) -> bytes:
    """Return the plot `plot_name` of `report` as PNG data."""
    with BytesIO() as buffer:
        _create_figure(report, plot_name, size_inches, translate, colors).savefig(
            buffer, format="png", dpi=dpi
        )
        return buffer.getvalue()


def save_plot(
    path: Path, report: ExperimentReport, plot_name: str, translate: MessageTranslator = str
) -> None:
    """Write the plot `plot_name` to `path`. Raises `UserError` unless the suffix is .png or .svg."""
    if path.suffix.lower() not in (".png", ".svg"):
        raise UserError("A plot can be saved as .png or .svg.")
    entry_count = len(report.tables[plot_name] if plot_name in BAR_CHART_TABLES else report.curves[plot_name])
    size_inches = (_EXPORT_WIDTH_INCHES, max(_MIN_EXPORT_HEIGHT_INCHES, _EXPORT_ROW_INCHES * entry_count))
    with write_export_file(path) as temporary_path:
        _create_figure(report, plot_name, size_inches, translate, PlotColors()).savefig(
            temporary_path, dpi=_EXPORT_DPI
        )
