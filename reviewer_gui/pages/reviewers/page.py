"""Lay out the Reviewers page, and load its listings."""

from functools import cached_property, partial

from PySide6.QtWidgets import QMenu, QStackedWidget, QTabWidget, QWidget

from ml_core.domain.eligibility import EligibilityRule
from ml_core.services import pool_import, pool_transfer, reviewer_listing, reviewers
from ml_core.services.reviewer_listing import DuplicateListing, ReviewerListing
from reviewer_gui.app_context import AppContext
from reviewer_gui.dialogs.profile_view import create_tab_page
from reviewer_gui.localization import format_number, tr
from reviewer_gui.pages.base_page import BasePage
from reviewer_gui.pages.reviewers import add_reviewer_actions, backup_actions
from reviewer_gui.pages.reviewers.duplicates_view import DuplicatesView
from reviewer_gui.pages.reviewers.edit_dialogs import EligibilityRuleDialog
from reviewer_gui.pages.reviewers.import_history_view import ImportHistoryView
from reviewer_gui.pages.reviewers.people_view import PeopleView
from reviewer_gui.widgets import EmptyState, add_shortcut, create_button, create_column_layout


def edit_eligibility_rule(parent: QWidget, context: AppContext) -> None:
    """Load the eligibility rule in the background, then open its dialog."""

    def open_dialog(rule: EligibilityRule) -> None:
        dialog = EligibilityRuleDialog(parent, rule)
        dialog.accepted.connect(lambda: save_rule(dialog.get_rule()))
        dialog.finished.connect(dialog.deleteLater)
        dialog.open()

    def save_rule(rule: EligibilityRule) -> None:
        context.jobs.submit_write(partial(reviewers.save_eligibility_rule, context.workspace, rule))

    context.jobs.start_job("", lambda _: reviewers.load_eligibility_rule(context.workspace), open_dialog)


class ReviewersPage(BasePage):
    """The page with the people in the pool and their unresolved duplicate candidates."""

    def __init__(self, context: AppContext) -> None:
        super().__init__(context)
        self._listing_worker = context.jobs.create_request_worker()
        self._duplicates_worker = context.jobs.create_request_worker()
        self._history_worker = context.jobs.create_request_worker()
        self.people_view = PeopleView(context)
        self.tab_widget = QTabWidget()
        self.tab_widget.setAccessibleName(tr("Reviewers"))
        self.tab_widget.addTab(self.people_view, tr("People"))
        self._duplicates_tab_layout = create_column_layout()
        self.tab_widget.addTab(create_tab_page(self._duplicates_tab_layout), tr("Unsure matches"))
        self._history_tab_layout = create_column_layout()
        self._history_tab = create_tab_page(self._history_tab_layout)
        self.tab_widget.addTab(self._history_tab, tr("Imports"))
        self.tab_widget.currentChanged.connect(self._refresh_history)
        self.empty_state = EmptyState(
            "people",
            tr("The pool is empty"),
            tr("Fetch your university's people and theses, or import them from tables."),
            create_button(
                tr("Set up my university"), context.navigator.setup_requested.emit, icon="university"
            ),
            create_button(tr("Import files…"), self._request_import, icon="import"),
        )
        self.content_stack = QStackedWidget()
        self.content_stack.addWidget(self.tab_widget)
        self.content_stack.addWidget(self.empty_state)

        add_button = create_button(tr("Add a reviewer"), icon="add", variant="primary")
        add_button.setMenu(self._create_add_menu())
        transfer_button = create_button(tr("Back up and export"), icon="export")
        transfer_button.setMenu(self._create_transfer_menu())
        self.add_header(
            tr("Reviewers"),
            create_button(
                tr("Who may review"), lambda: edit_eligibility_rule(self, context), icon="settings"
            ),
            create_button(tr("Import files…"), self._request_import, icon="import"),
            transfer_button,
            add_button,
        )
        self.body_layout.addWidget(self.content_stack, 1)
        add_shortcut(self, "Ctrl+F", self.people_view.search_edit.setFocus)

    @cached_property
    def duplicates_view(self) -> DuplicatesView:
        """The duplicates view, created on first use so that the page opens faster."""
        self._duplicates_tab_layout.addWidget(view := DuplicatesView(self.context))
        return view

    @cached_property
    def history_view(self) -> ImportHistoryView:
        """The import history, created when its tab is first shown."""
        self._history_tab_layout.addWidget(view := ImportHistoryView(self.context))
        return view

    def _refresh_history(self) -> None:
        if self.tab_widget.currentWidget() is self._history_tab:
            self._history_worker.submit_request(
                partial(pool_import.list_imports, self.context.workspace), self.history_view.show_imports
            )

    def _create_add_menu(self) -> QMenu:
        menu = QMenu(self)
        menu.addAction(tr("By hand…"), lambda: add_reviewer_actions.add_reviewer_manually(self, self.context))
        menu.addAction(
            tr("By ORCID…"), lambda: add_reviewer_actions.add_reviewer_by_orcid(self, self.context)
        )
        menu.addAction(
            tr("From their PDFs…"),
            lambda: add_reviewer_actions.add_reviewer_manually(
                self, self.context, select_publications_first=True
            ),
        )
        return menu

    def _create_transfer_menu(self) -> QMenu:
        menu = QMenu(self)
        menu.addAction(tr("Back up everything…"), lambda: backup_actions.create_backup(self, self.context))
        menu.addAction(tr("Restore a backup…"), lambda: backup_actions.restore_backup(self, self.context))
        self.automatic_backups_menu = menu.addMenu(tr("Restore an automatic backup"))
        menu.addSeparator()
        menu.addAction(
            tr("Export the pool for a colleague…"), lambda: backup_actions.export_pool(self, self.context)
        )
        menu.aboutToShow.connect(self._populate_backups_menu)
        return menu

    def _populate_backups_menu(self) -> None:
        self.automatic_backups_menu.clear()
        for backup in pool_transfer.list_automatic_backups(self.context.workspace.data_directory):
            self.automatic_backups_menu.addAction(
                backup_actions.format_backup_title(backup),
                partial(backup_actions.restore_backup, self, self.context, backup),
            )
        self.automatic_backups_menu.setEnabled(not self.automatic_backups_menu.isEmpty())

    def _request_import(self) -> None:
        self.context.navigator.import_requested.emit([])

    def refresh_data(self) -> None:
        self._duplicates_worker.discard_request()
        self._refresh_history()
        self._listing_worker.submit_request(
            partial(reviewer_listing.load_reviewer_listing, self.context.workspace), self._show_listing
        )

    def _show_listing(self, listing: ReviewerListing) -> None:
        eligible_count = sum(row.reviewer.eligible for row in listing.active_rows)
        counts_text = tr(
            "{eligible} of {count} eligible",
            eligible=format_number(eligible_count),
            count=format_number(len(listing.active_rows)),
        )
        self.subtitle_label.setText(counts_text if listing.active_rows else "")
        self.content_stack.setCurrentWidget(self.empty_state if listing.is_pool_empty else self.tab_widget)
        self.people_view.show_listing(listing)
        self._duplicates_worker.submit_request(
            partial(reviewer_listing.list_duplicate_candidates, self.context.workspace), self._show_duplicates
        )

    def _show_duplicates(self, listing: DuplicateListing) -> None:
        self.duplicates_view.show_duplicate_candidates(listing.candidates)
        count = format_number(len(listing.candidates)) + ("+" if listing.is_truncated else "")
        self.tab_widget.setTabText(
            1, tr("Unsure matches ({count})", count=count) if listing.candidates else tr("Unsure matches")
        )

    def select_item(self, item: object) -> None:
        self.tab_widget.setCurrentWidget(self.people_view)
        self.people_view.select_reviewer(item)
