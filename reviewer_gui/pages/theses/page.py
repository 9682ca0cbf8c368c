"""Lay out the Theses page: the submissions table beside the board, details and workload tabs."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QMenu, QPushButton, QStackedWidget, QTabWidget, QWidget

from ml_core.boards.due_items import DueGroup, DueKind
from ml_core.domain.records import Submission
from ml_core.services.change_set import ChangeSet
from ml_core.services.period_listing import PeriodListing, load_period_listing
from ml_core.services.submission_import import SubmissionImportResult
from ml_core.services.submissions import create_empty_submission
from reviewer_gui.app_context import AppContext
from reviewer_gui.localization import format_number, tr
from reviewer_gui.navigator import PageId
from reviewer_gui.pages.base_page import BasePage
from reviewer_gui.pages.theses.board_actions import BoardActions
from reviewer_gui.pages.theses.board_view import BoardView
from reviewer_gui.pages.theses.details_view import SubmissionDetailsView
from reviewer_gui.pages.theses.history_view import HistoryView
from reviewer_gui.pages.theses.list_view import SubmissionListView
from reviewer_gui.pages.theses.menus import ThesisMenus
from reviewer_gui.pages.theses.seat_state_list import SeatStateList
from reviewer_gui.pages.theses.submission_import import SubmissionImportActions, format_import_summary
from reviewer_gui.pages.theses.tracking_bar import TrackingBar
from reviewer_gui.pages.theses.workload_view import WorkloadView
from reviewer_gui.widgets import (
    Banner,
    EmptyState,
    add_menu_item,
    add_shortcut,
    create_button,
    create_row_layout,
)
from reviewer_gui.widgets.period_combo_box import create_period_combo_box, set_periods


class ThesesPage(BasePage):
    """Shows one examination period, and connects its table to the views and actions."""

    def __init__(self, context: AppContext) -> None:
        super().__init__(context)
        self.period_listing = PeriodListing()
        self._period, self._requested_id = "", ""
        self._is_proposing = False
        self._listing_worker = context.jobs.create_request_worker()
        self.board_actions = BoardActions(context, self)
        self.menus = ThesisMenus(context, self, self.board_actions, lambda: self.period_listing)
        self.tracking_bar = TrackingBar(self, self.board_actions, self.menus)
        self.notice_banner = Banner()
        self.import_actions = SubmissionImportActions(context, self, self.notice_banner, lambda: self._period)
        self._build_header()
        self.content_stack = QStackedWidget()
        self.empty_state, self.content_widget = self._build_empty_state(), self._build_content()
        for widget in (QWidget(), self.empty_state, self.content_widget):
            self.content_stack.addWidget(widget)
        self.body_layout.addWidget(self.notice_banner)
        self.body_layout.addWidget(self.import_actions.merge_banner)
        self.body_layout.addWidget(self.tracking_bar)
        self.body_layout.addWidget(self.content_stack, 1)
        self._connect_signals()

    def _build_header(self) -> None:
        self.period_combo_box = create_period_combo_box(self._show_period)
        self.period_button = create_button(
            tr("This period"),
            lambda: self.period_menu.popup(
                self.period_button.mapToGlobal(self.period_button.rect().bottomLeft())
            ),
            icon="more",
            icon_only=True,
        )
        self.period_menu = self._create_menu(self.tracking_bar.populate_period_menu)
        self.add_button = self._create_menu_button(tr("Add"), self._populate_add_menu, "add")
        self.export_button = self._create_menu_button(tr("Export"), self._populate_export_menu, "export")
        self.propose_button = create_button(
            tr("Propose boards"),
            self._propose_boards,
            icon="people",
            variant="primary",
            tooltip=tr("For the whole period. What is pinned or confirmed stays. (F5)"),
        )
        self.add_header(
            tr("Theses"),
            self.period_combo_box,
            self.period_button,
            self.add_button,
            self.export_button,
            self.propose_button,
        )

    def _build_empty_state(self) -> EmptyState:
        buttons = [
            create_button(
                tr("Choose files…"), self.import_actions.select_files, icon="import", variant="primary"
            ),
            create_button(tr("Choose a folder…"), self.import_actions.select_directory, icon="folder"),
        ]
        text = tr(
            "Drop the registration list or a folder of PDFs here, or both. Each thesis is entered once."
        )
        empty_state = EmptyState("thesis", tr("No theses yet"), text, *buttons)
        if self.context.workspace.is_demo:
            self.samples_button = create_button(
                tr("Try it with the sample theses"),
                self.import_actions.add_samples,
                variant="link",
            )
            empty_state.body_layout.addLayout(create_row_layout(None, self.samples_button, None))
        return empty_state

    def _build_content(self) -> QWidget:
        self.undo_button = create_button(
            tr("Undo"),
            self.board_actions.undo_change,
            icon="undo",
            icon_only=True,
            tooltip=tr("Undo (Ctrl+Z)"),
        )
        self.confirm_all_button = create_button(tr("Confirm all"), self._confirm_visible_boards, icon="check")
        self.rules_button = self._create_menu_button(tr("Rules"), self.menus.populate_rules_menu)
        self.list_view = SubmissionListView(
            lambda: self.tab_widget.currentWidget() is self.details_view,
            self.rules_button,
            self.undo_button,
            self.confirm_all_button,
        )
        self.table = self.list_view.table
        self.selection_menu = self._create_menu(
            lambda menu: self.menus.populate_selection_menu(menu, self.list_view.get_selected_submissions())
        )
        self.board_view = BoardView(
            self.context, self.board_actions, self.selection_menu, SeatStateList(self.menus.tracking_actions)
        )
        self.details_view, self.workload_view = (
            SubmissionDetailsView(self.context),
            WorkloadView(self.context),
        )
        self.history_view = HistoryView(self.context)
        self._selection_button = self._create_menu_button(tr("With these theses"), None)
        self.multi_selection_panel = EmptyState("list", "", "", self._selection_button)
        self.board_stack = QStackedWidget()
        self.board_stack.addWidget(self.board_view)
        self.board_stack.addWidget(self.multi_selection_panel)
        self.tab_widget = QTabWidget()
        for widget, name in (
            (self.board_stack, tr("Board")),
            (self.details_view, tr("Details")),
            (self.history_view, tr("History")),
            (self.workload_view, tr("Load")),
        ):
            self.tab_widget.addTab(widget, name)
        self.tab_widget.setMinimumWidth(400)
        content_widget = QWidget()
        content_widget.setLayout(create_row_layout((self.list_view, 61), (self.tab_widget, 39), spacing=16))
        return content_widget

    def _connect_signals(self) -> None:
        self.list_view.rows_changed.connect(
            lambda: self.subtitle_label.setText(self.list_view.format_summary())
        )
        self.list_view.rows_changed.connect(self._update_buttons)
        self.table.selection_changed.connect(self._show_selection)
        self.table.row_activated.connect(
            lambda: self.tab_widget.setCurrentIndex(int(self.tab_widget.currentIndex() == 0))
        )
        self.table.customContextMenuRequested.connect(
            lambda position: self.selection_menu.popup(self.table.viewport().mapToGlobal(position))
        )
        self.workload_view.table.selection_changed.connect(self._filter_by_selected_reviewer)
        self.tracking_bar.due_panel.theses_requested.connect(self.list_view.filter_by_due_group)
        self.tracking_bar.case_requested.connect(self._open_remedy)
        self.board_view.board_confirmed.connect(self.list_view.select_next_unconfirmed)
        self.details_view.period_changed.connect(self.select_item)
        self.board_actions.history_changed.connect(self._update_buttons)
        self.board_actions.proposal_finished.connect(partial(self._set_proposing, False))
        self.import_actions.import_finished.connect(self._show_imported_period)
        for key_sequence, action in {
            "Ctrl+O": self.import_actions.select_files,
            "Ctrl+F": self.list_view.search_edit.setFocus,
            "Ctrl+E": self.export_button.showMenu,
            "Ctrl+R": self.tracking_bar.open_seats_dialog,
            "Ctrl+Z": self.board_actions.undo_change,
            "Ctrl+Y": self.board_actions.redo_change,
            "Ctrl+Return": self._confirm_selected_boards,
            "F5": self.propose_button.click,
        }.items():
            add_shortcut(self, key_sequence, action)
        add_shortcut(
            self.table,
            "Del",
            lambda: self.menus.delete_submissions(self.list_view.get_selected_submissions()),
        )

    def _create_menu(self, populate_menu: Callable[[QMenu], None]) -> QMenu:
        menu = QMenu(self)
        menu.aboutToShow.connect(menu.clear)
        menu.aboutToShow.connect(partial(populate_menu, menu))
        return menu

    def _create_menu_button(
        self, text: str, populate_menu: Callable[[QMenu], None] | None, icon: str = ""
    ) -> QPushButton:
        button = create_button(text, icon=icon)
        button.setMenu(self._create_menu(populate_menu) if populate_menu else self.selection_menu)
        return button

    # Listing and selection

    def refresh_data(self) -> None:
        self._listing_worker.submit_request(
            partial(load_period_listing, self.context.workspace, self._period, self._requested_id),
            self._show_listing,
        )

    def select_item(self, item: object) -> None:
        if isinstance(item, SubmissionImportResult):
            self.import_actions.show_result(item)
        else:
            self._requested_id = str(item)
            self.refresh_data()

    def flush_pending_edits(self) -> None:
        self.details_view.flush_pending_edits()
        self.board_actions.flush_queued_actions()

    def _show_period(self, period: str) -> None:
        self._period = period
        self.refresh_data()

    def _show_listing(self, listing: PeriodListing) -> None:
        self.period_listing, self._period = listing, listing.period
        set_periods(self.period_combo_box, listing.all_periods, listing.period)
        self.content_stack.setCurrentWidget(self.content_widget if listing.rows else self.empty_state)
        for widget in (
            self.period_combo_box,
            self.period_button,
            self.add_button,
            self.export_button,
            self.propose_button,
        ):
            widget.setVisible(bool(listing.rows))
        self.board_actions.prepare_proposal([row.saved_submission for row in listing.rows])
        self.workload_view.set_workloads(listing.workloads)
        self.details_view.update_completions(listing)
        self.details_view.set_read_only(bool(listing.closed_on))
        self.tracking_bar.show_listing(listing)
        requested_id, self._requested_id = self._requested_id, ""
        self.list_view.show_listing(listing)
        if requested_id:
            self.list_view.reveal_submission(requested_id)
        self._show_selection()

    def _open_remedy(self, group: DueGroup) -> None:
        """List the cases of `group`, and open the remedy of the selected one, or else of the earliest."""
        selected_ids, cases = (
            {saved.id for saved in self.list_view.get_selected_submissions()},
            group.saved_submissions,
        )
        saved = next((case for case in cases if case.id in selected_ids), cases[0])
        if len(cases) > 1:
            self.list_view.filter_by_due_group(group)
        self.list_view.reveal_submission(saved.id)
        is_chair_missing = group.kind == DueKind.MISSING_CHAIR
        self.tab_widget.setCurrentWidget(self.details_view if is_chair_missing else self.board_stack)
        if is_chair_missing:
            self.details_view.chair_edit.setFocus()
        elif group.kind == DueKind.EMPTY_SEAT:
            self.board_view.fill_empty_seat(saved.id)
        elif saved.submission.exam_time and saved.submission.room:
            self.context.navigator.navigate_to_page(PageId.TIMETABLE, saved)

    def _update_buttons(self) -> None:
        is_open = not self.period_listing.closed_on
        self.propose_button.setEnabled(is_open and not self._is_proposing)
        self.undo_button.setEnabled(is_open and bool(self.board_actions.undo_stack))
        self.confirm_all_button.setEnabled(
            is_open and any(row.saved_submission.board.is_confirmable for row in self.table.rows)
        )

    def _show_selection(self) -> None:
        saved_submissions = self.list_view.get_selected_submissions()
        self.board_stack.setCurrentWidget(
            self.board_view if len(saved_submissions) == 1 else self.multi_selection_panel
        )
        self.details_view.setEnabled(len(saved_submissions) == 1)
        self.history_view.show_submission(saved_submissions[0].id if len(saved_submissions) == 1 else "")
        if len(saved_submissions) == 1:
            self.board_view.show_submission(saved_submissions[0].id)
            self.details_view.show_submission(saved_submissions[0])
        else:
            title = tr("Selected: {count}", count=format_number(len(saved_submissions)))
            self.multi_selection_panel.set_content(title if self.table.rows else tr("No thesis matches"), "")
            self._selection_button.setVisible(bool(saved_submissions))

    def _filter_by_selected_reviewer(self) -> None:
        if workload := self.workload_view.table.get_current_row():
            self.list_view.search_edit.setText(workload.reviewer.display_name)

    # Boards

    def _propose_boards(self) -> None:
        self.details_view.flush_pending_edits()
        self._set_proposing(True)
        self.board_actions.propose_boards(self._period)

    def _set_proposing(self, is_proposing: bool) -> None:
        self._is_proposing = is_proposing
        self._update_buttons()

    def _confirm_visible_boards(self) -> None:
        self.board_actions.confirm_boards([row.saved_submission.id for row in self.table.rows])

    def _confirm_selected_boards(self) -> None:
        self.board_actions.confirm_boards(
            [saved.id for saved in self.list_view.get_selected_submissions()],
            self.list_view.select_next_unconfirmed,
        )

    def _populate_export_menu(self, menu: QMenu) -> None:
        is_multi_selection = len(self.list_view.get_selected_submissions()) > 1
        saved_submissions = (
            self.list_view.get_selected_submissions()
            if is_multi_selection
            else [row.saved_submission for row in self.table.rows]
        )
        count_text = format_number(len(saved_submissions))
        scope_text = (
            tr("Selected: {count}", count=count_text)
            if is_multi_selection
            else tr("All theses shown: {count}", count=count_text)
        )
        menu.addAction(scope_text).setEnabled(False)
        self.menus.export_actions.populate_menu(menu, saved_submissions)
        menu.addSeparator()
        add_menu_item(menu, tr("Wording of e-mails…"), self.menus.export_actions.edit_mail_templates)
        add_menu_item(menu, tr("Letterhead…"), self.menus.export_actions.edit_letterhead)

    # Import

    def _populate_add_menu(self, menu: QMenu) -> None:
        add_menu_item(menu, tr("Registration list or PDFs…"), self.import_actions.select_files)
        add_menu_item(menu, tr("Folder of PDFs…"), self.import_actions.select_directory)
        add_menu_item(menu, tr("One thesis by hand"), self._add_empty_submission)

    def _add_empty_submission(self) -> None:
        def handle_success(change_set: ChangeSet[Submission]) -> None:
            self.tab_widget.setCurrentWidget(self.details_view)
            self.select_item(change_set.result.id)
            self.details_view.text_edits["title"].setFocus()

        self.context.jobs.submit_write(
            partial(create_empty_submission, self.context.workspace, self._period), handle_success
        )

    def handle_dropped_files(self, paths: list[Path]) -> bool:
        self.import_actions.import_files(paths)
        return True

    def _show_imported_period(self, result: SubmissionImportResult) -> None:
        if result.counts_by_period:
            self._period = result.counts_by_period.most_common(1)[0][0]
            self.context.show_notification(
                format_import_summary(result), action=(tr("Propose boards"), self._propose_boards)
            )
        self.list_view.search_edit.clear()
        self.refresh_data()
