"""Define the main window: the sidebar, the page stack, file drops and closing."""

import importlib
from functools import partial
from itertools import pairwise
from pathlib import Path
from types import ModuleType

from PySide6.QtCore import QByteArray, QMargins, QSize, Qt, QTimer, Signal
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QFrame, QMainWindow, QStackedWidget, QWidget

from ml_core.services import startup
from ml_core.services.settings import get_settings
from ml_core.sources.settings import SourceSettings
from reviewer_gui.app_context import AppContext
from reviewer_gui.dialogs.file_import import import_tables, warm_up_pdf_reader
from reviewer_gui.localization import tr
from reviewer_gui.navigator import PageId
from reviewer_gui.pages.base_page import BasePage
from reviewer_gui.pages.welcome import WelcomePage
from reviewer_gui.sidebar import Sidebar, get_page_descriptors
from reviewer_gui.status_bar import StatusBar
from reviewer_gui.widgets import (
    ElidedLabel,
    ask_confirmation,
    create_button,
    create_column_layout,
    create_label,
    create_row_layout,
)
from reviewer_gui.widgets.layout import iter_widgets_in_layout_order
from reviewer_gui.widgets.notifications import Toast

_MAX_INITIAL_SIZE = QSize(1440, 900)
# Space for the title bar and the frame.
_FRAME_MARGINS = QMargins(8, 32, 8, 8)


def _import_page_module(page_id: PageId) -> ModuleType:
    return importlib.import_module(f"reviewer_gui.pages.{page_id}.page")


class MainWindow(QMainWindow):
    """The window of one `AppContext`. It caches `is_pool_empty`, so that navigation reads no database."""

    first_painted = Signal()
    closed = Signal()
    # Emitted with a callback, which receives the window of the office's pool once it replaces this one.
    demo_exit_requested = Signal(object)

    def __init__(self, context: AppContext, is_pool_empty: bool, page_id: PageId = PageId.SEARCH) -> None:
        super().__init__()
        self.context = context
        self.setWindowTitle(tr("Demo pool") if context.workspace.is_demo else "")
        self.setAcceptDrops(True)
        self.pages: dict[PageId, BasePage] = {}
        self._has_painted = False
        self._is_pool_empty = is_pool_empty
        self._pool_worker = context.jobs.create_request_worker()
        self._wizard_worker = context.jobs.create_request_worker()
        self.page_stack = QStackedWidget()
        self.sidebar = Sidebar()
        self.status_bar = StatusBar(context)
        banners = [self._create_demo_banner()] if context.workspace.is_demo else []
        central_widget = QWidget()
        central_widget.setLayout(
            create_row_layout(
                self.sidebar, (create_column_layout(*banners, (self.page_stack, 1), spacing=0), 1), spacing=0
            )
        )
        self.setCentralWidget(central_widget)
        self.setStatusBar(self.status_bar)
        self.toast = Toast(self)

        self.sidebar.page_selected.connect(self.toast.hide)
        self.sidebar.page_selected.connect(self.navigate_to_page)
        context.navigator.navigation_requested.connect(self.navigate_to_page)
        context.notification_requested.connect(self.toast.show_message)
        context.changes.settings_changed.connect(self._update_developer_button)
        context.navigator.import_requested.connect(self.import_files)
        context.navigator.setup_requested.connect(self.open_setup_wizard)
        self._update_developer_button()
        context.changes.pool_changed.connect(self._request_pool_state)
        context.navigator.files_forwarded.connect(
            lambda target_id, paths: self.navigate_to_page(target_id).handle_dropped_files(paths)
        )
        self.navigate_to_page(page_id)
        if not self.restoreGeometry(QByteArray.fromHex(context.preferences["geometry"].encode())):
            self.resize(self.screen().availableSize().shrunkBy(_FRAME_MARGINS).boundedTo(_MAX_INITIAL_SIZE))

    def _create_demo_banner(self) -> QFrame:
        banner = QFrame()
        banner.setProperty("role", "strip")
        self.leave_demo_button = create_button(
            tr("Go to my university"),
            lambda: self.context.navigator.reopen_requested.emit(False),
            variant="link",
        )
        notice_label = ElidedLabel(
            tr("The university and its people are fictional. Nothing here mixes with your data.")
        )
        banner.setLayout(
            layout := create_row_layout(
                create_label(tr("Demo pool"), "strong"), (notice_label, 1), self.leave_demo_button
            )
        )
        layout.setContentsMargins(20, 3, 16, 3)
        return banner

    @property
    def current_page(self) -> BasePage | None:
        """The visible page, or None during construction."""
        return next((page for page in self.pages.values() if page is self.page_stack.currentWidget()), None)

    def navigate_to_page(self, page_id: PageId, item: object = None) -> BasePage:
        """Show a page, select `item` on it, and return it. An empty pool replaces Search with Welcome."""
        if self.current_page:
            self.current_page.flush_pending_edits()
        self.sidebar.page_buttons[page_id].setChecked(True)
        if page_id == PageId.SEARCH and item is None and self._is_pool_empty:
            page_id = PageId.WELCOME
            # A command in another process may have filled the pool.
            self._request_pool_state()
        if page_id not in self.pages:
            self.pages[page_id] = self._create_page(page_id)
            self.page_stack.addWidget(self.pages[page_id])
        page = self.pages[page_id]
        self.page_stack.setCurrentWidget(page)
        page.setFocus()
        if item is not None:
            page.select_item(item)
        return page

    def _create_page(self, page_id: PageId) -> BasePage:
        if page_id == PageId.WELCOME:
            return WelcomePage(self.context)
        module = _import_page_module(page_id)
        page: BasePage = getattr(module, get_page_descriptors()[page_id].page_class_name)(self.context)
        return page

    def preload_page_modules(self) -> None:
        """Import the page modules on a worker thread, which halves the time of first opening a page."""
        page_ids = [page_id for page_id in get_page_descriptors() if page_id is not PageId.DEVELOPER]
        self.context.jobs.start_job("", lambda _: [_import_page_module(page_id) for page_id in page_ids])

    def _request_pool_state(self) -> None:
        if self._is_pool_empty:
            task = partial(startup.is_pool_empty, self.context.workspace)
            self._pool_worker.submit_request(task, self._update_pool_state)

    def _update_pool_state(self, is_pool_empty: bool) -> None:
        self._is_pool_empty = is_pool_empty
        if not is_pool_empty and isinstance(self.current_page, WelcomePage):
            self.navigate_to_page(PageId.SEARCH)

    def open_setup_wizard(self) -> None:
        """Load the source settings and open the setup wizard. In the demo, open the office's pool first."""
        from reviewer_gui.pages.sources.setup_wizard import SetupWizard

        if self.context.workspace.is_demo:
            self.demo_exit_requested.emit(MainWindow.open_setup_wizard)
        else:
            self._wizard_worker.submit_request(
                partial(get_settings, self.context.workspace, SourceSettings),
                lambda source_settings: SetupWizard(self.context, source_settings, self).open(),
            )

    def import_files(self, paths: list[Path]) -> None:
        text = tr("Your files belong in your university's pool, which is kept apart from the demo.")
        if not self.context.workspace.is_demo:
            import_tables(self, self.context, paths)
        elif ask_confirmation(self, tr("Leave the demo pool?"), text, tr("Go there and import")):
            self.demo_exit_requested.emit(lambda window: window.import_files(paths))

    def _update_developer_button(self) -> None:
        self.sidebar.page_buttons[PageId.DEVELOPER].setVisible(bool(self.context.preferences["developer"]))

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        event.setAccepted(any(url.isLocalFile() for url in event.mimeData().urls()))
        if event.isAccepted():
            warm_up_pdf_reader(self.context)

    def dropEvent(self, event: QDropEvent) -> None:
        paths = [Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()]
        event.accept()
        # The file manager blocks until this handler returns, and a page may open a modal dialog.
        QTimer.singleShot(0, self, lambda: self.dispatch_dropped_files(paths))

    def dispatch_dropped_files(self, paths: list[Path]) -> None:
        """Pass `paths` to the current page or, if it rejects them, to the Search page."""
        if paths and not (self.current_page and self.current_page.handle_dropped_files(paths)):
            self.navigate_to_page(PageId.SEARCH).handle_dropped_files(paths)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self.toast.update_position()

    def paintEvent(self, event: QPaintEvent) -> None:
        if not self._has_painted:
            self._has_painted = True
            self.first_painted.emit()

    def focusNextPrevChild(self, forward: bool) -> bool:
        # Qt appends dynamically created widgets to the tab order, so it is rebuilt from the layout.
        widgets = iter_widgets_in_layout_order(self.centralWidget() or self)
        tab_stops = [
            widget
            for widget in widgets
            if widget.focusPolicy() & Qt.FocusPolicy.TabFocus and not widget.focusProxy()
        ]
        for widget, next_widget in pairwise(tab_stops):
            self.setTabOrder(widget, next_widget)
        return super().focusNextPrevChild(forward)

    def confirm_close(self) -> bool:
        """Return True if no change or job would be lost, or the user accepts it. Indexing is resumable."""
        if any(page.has_unsaved_changes for page in self.pages.values()):
            text = tr("The last changes could not be saved. You can still export the shortlist.")
            return ask_confirmation(self, tr("Close without saving?"), text, tr("Close"))
        titles = [
            job.title
            for job in self.context.jobs.active_jobs
            if job.title and job is not self.context.changes.indexing_job
        ]
        text = tr("Still running: {jobs}. What is saved so far stays.", jobs=", ".join(titles))
        return not titles or ask_confirmation(self, tr("Stop the running work?"), text, tr("Stop it"))

    def close_workspace(self) -> None:
        """Save uncommitted input and the geometry, hide the window, and close the context."""
        if self.isVisible():
            for page in self.pages.values():
                page.flush_pending_edits()
            self.context.preferences["geometry"] = bytes(self.saveGeometry().toHex().data()).decode()
            self.hide()
        self.context.close()

    def closeEvent(self, event: QCloseEvent) -> None:
        if event.spontaneous() and not self.confirm_close():
            event.ignore()
        else:
            self.close_workspace()
            self.closed.emit()
