"""Display a report's plot, rendered on a worker thread."""

import copy
from functools import partial
from pathlib import Path

from PySide6.QtCore import QEvent, QTimer
from PySide6.QtGui import QImage, QPainter, QPaintEvent, QResizeEvent, QShowEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

# Import on the GUI thread: under Wine, importing matplotlib on a worker during a run can hang.
from ml_core.experiments import plots
from ml_core.experiments.report import ExperimentReport
from reviewer_gui import theme
from reviewer_gui.app_context import AppContext
from reviewer_gui.localization import tr
from reviewer_gui.widgets import ask_save_path

_DPI = 96
_REDRAW_DELAY_MS = 150


def _render_plot(
    report: ExperimentReport, plot_name: str, width: int, height: int, pixel_ratio: float
) -> QImage:
    colors = theme.get_theme_colors()
    plot_colors = plots.PlotColors(colors.surface, colors.text, colors.border)
    image = QImage.fromData(
        plots.render_png(
            report, plot_name, (width / _DPI, height / _DPI), _DPI * pixel_ratio, tr, plot_colors
        )
    )
    image.setDevicePixelRatio(pixel_ratio)
    return image


def _write_plot_file(path: Path, report: ExperimentReport, plot_name: str, _: object) -> None:
    plots.save_plot(path, report, plot_name, tr)


class PlotView(QWidget):
    """A plot widget. Calls to `set_plot` during a render are coalesced into one further render."""

    def __init__(self, context: AppContext) -> None:
        super().__init__()
        self.setAccessibleName(tr("Plot"))
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.setMinimumSize(320, 200)
        self.report, self.plot_name, self.image = ExperimentReport(), "", QImage()
        self._context, self._render_worker = context, context.jobs.create_request_worker()
        self._redraw_timer = QTimer(self, singleShot=True, interval=_REDRAW_DELAY_MS)
        self._redraw_timer.timeout.connect(self._request_render)

    def set_plot(self, report: ExperimentReport, plot_name: str) -> None:
        self.report, self.plot_name = report, plot_name
        self._request_render()

    def save_plot(self) -> None:
        """Ask for a file name, and write the plot to that file in a background job."""
        path = ask_save_path(self, tr("Save plot"), f"{self.plot_name}.png", "PNG (*.png);;SVG (*.svg)")
        if path:
            task = partial(_write_plot_file, path, copy.deepcopy(self.report), self.plot_name)
            self._context.jobs.start_job(
                "", task, lambda _: self._context.show_notification(tr("The plot is saved."))
            )

    def _request_render(self) -> None:
        if not self.plot_name:
            self._render_worker.discard_request()
            self._set_image(QImage())
        elif self._render_worker.is_busy:
            self._redraw_timer.start()
        elif self.isVisible():
            size = (self.width(), self.height(), self.devicePixelRatioF())
            self._render_worker.submit_request(
                partial(_render_plot, copy.deepcopy(self.report), self.plot_name, *size), self._set_image
            )

    def _set_image(self, image: QImage) -> None:
        self.image = image
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.drawImage(0, 0, self.image)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._request_render()

    def showEvent(self, event: QShowEvent) -> None:
        self._request_render()

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.StyleChange:
            self._redraw_timer.start()
        super().changeEvent(event)
