"""The processes that `monitor.py` observes. Usage: python workloads.py NAME DATA_DIRECTORY"""

import os
import socket
import sys
import time
from pathlib import Path
from urllib.parse import urlsplit

# Counted from the first result, when the encoder and the PDF reader are loaded.
OBSERVATION_SECONDS = 30


def start_product(*arguments):
    from reviewer_gui.entry_point import main

    # Stop before onnxruntime loads, so that a regression sends nothing from the computer that tests it.
    assert os.environ.get("ORT_DISABLE_TELEMETRY") == "1" and "onnxruntime" not in sys.modules
    sys.argv = ["thesis-reviewers", "--data", sys.argv[2], "--demo", *arguments]
    main()


def run_cli():
    from ml_core.common.paths import SAMPLE_PDF_PATH

    try:
        start_product("suggest", str(SAMPLE_PDF_PATH))
    except SystemExit as exit_request:
        if exit_request.code:
            raise
    from ml_core.experiments import plots, report

    figure_report = report.ExperimentReport(curves={"ranker": {"training": [(0, 1.0), (1, 0.5)]}})
    plots.render_png(figure_report, "ranker", (4, 3), 50, str, plots.PlotColors())
    time.sleep(OBSERVATION_SECONDS)


def run_window():
    from PySide6.QtCore import QTimer
    from PySide6.QtWidgets import QFileDialog

    from ml_core.common.paths import SAMPLE_PDF_PATH
    from reviewer_gui.main_window import MainWindow

    def show_and_drop_pdf(window):
        def close_after_result():
            if not (cards := window.current_page.results_view.cards):
                QTimer.singleShot(100, close_after_result)
                return
            print(*(card.suggestion.reviewer.person.name for card in cards), sep="\n")
            file_dialog = QFileDialog(window, options=QFileDialog.Option.DontUseNativeDialog)
            file_dialog.show()
            file_dialog.reject()
            file_dialog.deleteLater()
            QTimer.singleShot(OBSERVATION_SECONDS * 1000, window.close)

        window.showNormal()
        window.dispatch_dropped_files([SAMPLE_PDF_PATH])
        close_after_result()

    MainWindow.show = show_and_drop_pdf
    start_product()


def run_control():
    """Do what the monitor must detect: contact the proxy, and write a file into the home directory."""
    proxy = urlsplit(os.environ["https_proxy"])
    with socket.create_connection((proxy.hostname, proxy.port)) as connection:
        connection.sendall(b"GET /control HTTP/1.1\r\n")
        print(connection.recv(100).decode())
    (Path.home() / "device-id").touch()


if __name__ == "__main__":
    {"cli": run_cli, "window": run_window, "control": run_control}[sys.argv[1]]()
