"""Show the status of each source, and run syncs and diagnostics."""

import time
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QMenu, QProgressBar, QStackedWidget, QWidget

from ml_core.common.messages import Message
from ml_core.common.progress import ProgressCallback
from ml_core.services import sync
from ml_core.services.change_set import ChangeSet
from ml_core.services.eligibility_warning import get_eligibility_warning
from ml_core.sources.status import SyncOutcome, SyncStatus
from reviewer_gui.app_context import AppContext, NotificationAction
from reviewer_gui.job_runner import Job
from reviewer_gui.localization import tr
from reviewer_gui.navigator import PageId
from reviewer_gui.pages.base_page import BasePage
from reviewer_gui.pages.sources.diagnostics_dialog import DiagnosticsDialog
from reviewer_gui.pages.sources.eta_estimator import EtaEstimator
from reviewer_gui.pages.sources.options_dialog import SourceOptionsDialog
from reviewer_gui.pages.sources.source_card import SourceCard
from reviewer_gui.widgets import (
    Banner,
    ElidedLabel,
    EmptyState,
    Panel,
    ask_confirmation,
    clear_layout,
    create_button,
    create_column_layout,
    create_label,
    create_row_layout,
    create_scroll_area,
)

if TYPE_CHECKING:
    from ml_core.services.diagnostics import DiagnosticResult

# Navigating to the page with this item starts a sync.
START_SYNC_ITEM = "sync"
# The interval at which the record counts are reloaded during a sync.
_REFRESH_INTERVAL_MS = 3000


class SourcesPage(BasePage):
    """A card for each enabled source, and the progress of the running sync."""

    def __init__(self, context: AppContext) -> None:
        super().__init__(context)
        self.sync_job: Job | None = None
        self.source_cards: dict[str, SourceCard] = {}
        # The sources of the running sync. Empty means all enabled sources.
        self._requested_source_names: tuple[str, ...] = ()
        self._finished_source_names: set[str] = set()
        self._is_restart_pending = False
        self._eta_estimator = EtaEstimator()
        self._overview_worker = context.jobs.create_request_worker()
        self._warning_worker = context.jobs.create_request_worker()
        self._options_worker = context.jobs.create_request_worker()
        self._polling_timer = QTimer(self, interval=_REFRESH_INTERVAL_MS)
        self._polling_timer.timeout.connect(self.request_refresh)
        self.sync_button = create_button(tr("Sync now"), self.start_sync, icon="sync", variant="primary")
        self.setup_button = create_button(
            tr("Change sources…"), context.navigator.setup_requested.emit, icon="university"
        )
        self.diagnostics_button = create_button(
            tr("Check"),
            self.run_diagnostics,
            icon="check",
            tooltip=tr("Check the installation and each source"),
        )
        self.menu_button = create_button(tr("More"), icon="more", icon_only=True)
        self.menu_button.setMenu(self._create_menu())
        self.add_header(
            tr("Sources"), self.menu_button, self.diagnostics_button, self.setup_button, self.sync_button
        )

        self.step_label = ElidedLabel(role="strong")
        self.eta_label = create_label(role="muted")
        self.progress_bar = QProgressBar()
        self.progress_bar.setAccessibleName(tr("Syncing"))
        self.stop_button = create_button(tr("Stop"), self._cancel_sync)
        hint = tr("You can go on searching. A stopped sync goes on later where it ended.")
        progress_layout = create_column_layout(
            create_row_layout((self.step_label, 1), self.eta_label),
            self.progress_bar,
            create_label(hint, "small"),
        )
        self.progress_panel = Panel(create_row_layout((progress_layout, 1), 12, self.stop_button))
        self.body_layout.addWidget(self.progress_panel)
        self.progress_panel.hide()
        self.eligibility_banner = Banner()
        self.body_layout.addWidget(self.eligibility_banner)

        self._cards_layout = create_column_layout(spacing=12)
        self._cards_view = create_scroll_area(create_column_layout(self._cards_layout, None))
        self._empty_state = self._create_empty_state()
        self._content_stack = QStackedWidget()
        self._content_stack.addWidget(self._cards_view)
        self._content_stack.addWidget(self._empty_state)
        self.body_layout.addWidget(self._content_stack, 1)

    def refresh_data(self) -> None:
        task = partial(sync.get_source_overview, self.context.workspace)
        self._overview_worker.submit_request(task, self._show_overview)
        if self.sync_job:
            self.eligibility_banner.set_message("")
        else:
            warning_task = partial(get_eligibility_warning, self.context.workspace)
            self._warning_worker.submit_request(warning_task, self._show_eligibility_warning)

    def select_item(self, item: object) -> None:
        if item != START_SYNC_ITEM:
            return
        if self.sync_job:
            # The running sync still uses the previous selection of sources.
            self._is_restart_pending = True
            self._cancel_sync()
        else:
            self.start_sync()

    def start_sync(self, *source_names: str, force_full_sync: bool = False) -> None:
        """Synchronise `source_names`, or all enabled sources, unless a sync is running."""
        if self.sync_job:
            return
        self._requested_source_names, self._finished_source_names = source_names, set()
        self._eta_estimator = EtaEstimator()
        workspace = self.context.workspace
        on_source_finished = partial(self.context.jobs.post_callback, self._finish_source)

        def run_sync(progress: ProgressCallback) -> tuple[list[SyncStatus], tuple[Message, ...]]:
            statuses = sync.sync_pool(
                workspace,
                progress,
                source_names=source_names,
                force_full_sync=force_full_sync,
                on_source_finished=on_source_finished,
            )
            return statuses, get_eligibility_warning(workspace)

        self.sync_job = self.context.jobs.start_job(
            tr("Syncing"), run_sync, lambda result: self._report_sync_results(*result)
        )
        self.sync_job.progress_changed.connect(self._show_progress)
        self.sync_job.finished.connect(self._finish_sync)
        self._show_progress(Message("Connecting"), 0, 0)
        self.stop_button.setEnabled(True)
        self.progress_panel.show()
        self._polling_timer.start()
        self.refresh_data()

    def run_diagnostics(self) -> None:
        """Run the diagnostics in a job, and show their results in a dialog."""
        workspace = self.context.workspace

        def collect_results(progress: ProgressCallback) -> tuple[list[DiagnosticResult], bool]:
            from ml_core.services.diagnostics import run_diagnostics

            return run_diagnostics(workspace, progress), bool(sync.get_source_overview(workspace).sources)

        self.diagnostics_button.setEnabled(False)
        job = self.context.jobs.start_job(
            tr("Checking"),
            collect_results,
            lambda result: DiagnosticsDialog(self, self.context, *result).open(),
        )
        job.finished.connect(lambda: self.diagnostics_button.setEnabled(True))

    def edit_options(self) -> None:
        """Load the sources' options, and open their dialog."""
        self._options_worker.submit_request(
            partial(sync.get_source_options, self.context.workspace),
            lambda option_texts: SourceOptionsDialog(self, self.context, option_texts).open(),
        )

    def _create_menu(self) -> QMenu:
        menu = QMenu(self)
        menu.addAction(tr("Import files…"), self._request_import)
        self.full_sync_action = menu.addAction(
            tr("Read everything again"), lambda: self.start_sync(force_full_sync=True)
        )
        self.options_action = menu.addAction(tr("Addresses, field names and key…"), self.edit_options)
        self.options_action.setEnabled(not self.context.workspace.is_demo)
        self.disconnect_sources_action = menu.addAction(
            tr("Stop using these sources"), self._disconnect_sources
        )
        return menu

    def _create_empty_state(self) -> QWidget:
        navigator = self.context.navigator
        if self.context.workspace.is_demo:
            text = tr("Its people are fictional. Your own pool is filled from your university’s sources.")
            exit_demo = partial(navigator.reopen_requested.emit, False)
            exit_button = create_button(tr("Go to my university"), exit_demo, variant="primary")
            return EmptyState("sources", tr("The demo pool has no sources"), text, exit_button)
        text = tr(
            "Fill the pool from your university’s repository and staff directory, or from your own tables."
        )
        setup_button = create_button(tr("Set up the pool"), navigator.setup_requested.emit, variant="primary")
        import_button = create_button(tr("Import files…"), self._request_import)
        return EmptyState("sources", tr("No source is set up"), text, setup_button, import_button)

    def _request_import(self) -> None:
        self.context.navigator.import_requested.emit([])

    def _show_overview(self, overview: sync.SourceOverview) -> None:
        has_sources = bool(overview.sources)
        self._content_stack.setCurrentWidget(self._cards_view if has_sources else self._empty_state)
        for button in (self.sync_button, self.setup_button):
            button.setVisible(has_sources)
        for control in (self.sync_button, self.full_sync_action, self.disconnect_sources_action):
            control.setEnabled(has_sources and not self.sync_job)
        clear_layout(self._cards_layout)
        self.source_cards = {}
        queued_names = [state.status.source for state in overview.sources if self._is_queued(state.status)]
        for state in overview.sources:
            status = state.status
            card = self.source_cards[status.source] = SourceCard(overview.settings, state)
            if status.source in queued_names:
                card.show_queue_state(is_running=status.source == queued_names[0])
            else:
                card.show_status(status, None if self.sync_job else self._get_recovery_action(status))
            self._cards_layout.addWidget(card)

    def _show_eligibility_warning(self, sentences: tuple[Message, ...]) -> None:
        action = (tr("Show reviewers"), partial(self.context.navigator.navigate_to_page, PageId.REVIEWERS))
        text = "" if self.sync_job else " ".join(map(tr, sentences))
        self.eligibility_banner.set_message(text, "warning", action)

    def _is_queued(self, status: SyncStatus) -> bool:
        is_requested = not self._requested_source_names or status.source in self._requested_source_names
        return self.sync_job is not None and is_requested and status.source not in self._finished_source_names

    def _get_recovery_action(self, status: SyncStatus) -> NotificationAction | None:
        if status.outcome is SyncOutcome.CONFIRMATION_REQUIRED:
            return tr("Confirm…"), partial(self._confirm_removals, status)
        if status.is_api_key_error:
            return tr("Enter a key…"), self.edit_options
        if status.outcome is SyncOutcome.FAILED:
            return tr("Try again"), partial(self.start_sync, status.source)
        return None

    def _show_progress(self, step: Message, completed_count: int, total_count: int) -> None:
        self.step_label.setText(tr(step))
        self.eta_label.setText(
            self._eta_estimator.format_remaining_time(
                step.template, completed_count, total_count, time.monotonic()
            )
        )
        self.progress_bar.setMaximum(total_count)
        self.progress_bar.setValue(completed_count)

    def _finish_source(self, change_set: ChangeSet[SyncStatus]) -> None:
        self._finished_source_names.add(change_set.result.source)
        self.context.changes.publish_changes(change_set)

    def _cancel_sync(self) -> None:
        if self.sync_job:
            self.stop_button.setEnabled(False)
            self.sync_job.cancel()

    def _finish_sync(self) -> None:
        self.sync_job = None
        self.progress_panel.hide()
        self._polling_timer.stop()
        # An interrupted source has committed records without reporting a `ChangeSet`.
        self.context.changes.publish_changes(ChangeSet(None, pool_changed=True))
        if self._is_restart_pending:
            self._is_restart_pending = False
            self.start_sync()

    def _report_sync_results(
        self, statuses: list[SyncStatus], warning_sentences: tuple[Message, ...]
    ) -> None:
        if stale_names := [
            status.source for status in statuses if status.outcome is not SyncOutcome.SUCCEEDED
        ]:
            text = tr("Not up to date: {sources}. The pool has lost nothing.", sources=", ".join(stale_names))
        elif warning_sentences:
            text = f"{tr('The sync has finished.')} {tr(warning_sentences[0])}"
        else:
            self.context.show_notification(tr("The sync has finished."))
            return
        if not self.isVisible():
            action = (tr("Show why"), partial(self.context.navigator.navigate_to_page, PageId.SOURCES))
            self.context.show_notification(text, "warning", action)

    def _confirm_removals(self, status: SyncStatus) -> None:
        text = tr(
            "Confirm only if the source is right. Deleted works leave the pool, "
            "and people who are no longer listed are marked as having left."
        )
        if ask_confirmation(self, tr(status.format_summary()), text, tr("Apply the losses")):
            workspace = self.context.workspace
            self.context.jobs.start_job(
                tr("Syncing"), lambda _: sync.confirm_removals(workspace, status.source)
            )

    def _disconnect_sources(self) -> None:
        text = tr("The pool keeps all that it has, but is no longer brought up to date.")
        if ask_confirmation(self, tr("Stop using these sources"), text, tr("Stop using them")):
            self.context.jobs.submit_write(partial(sync.disconnect_sources, self.context.workspace))
