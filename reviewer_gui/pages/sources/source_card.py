"""Show one source's description, record count and sync status."""

from ml_core.services.sync import SourceState
from ml_core.sources.settings import OPENALEX, REPOSITORY, REPOSITUM, TISS, SourceSettings
from ml_core.sources.status import SyncOutcome, SyncStatus, describe_sync_age
from reviewer_gui.app_context import NotificationAction
from reviewer_gui.localization import format_number, tr
from reviewer_gui.theme import Severity
from reviewer_gui.widgets import Badge, Banner, ElidedLabel, Panel, create_label, create_row_layout


class SourceCard(Panel):
    """The card of one source. Call `show_queue_state` or `show_status` once after creating it."""

    def __init__(self, settings: SourceSettings, state: SourceState) -> None:
        source_name = state.status.source
        faculties = ", ".join(settings.faculty_codes) or tr("All faculties")
        descriptions = {
            TISS: (tr("Staff, titles and research profiles"), faculties),
            REPOSITUM: (tr("Theses and publications"), faculties),
            REPOSITORY: (tr("Theses and publications"), settings.repository_url),
            OPENALEX: (
                tr("Publications and citations"),
                settings.institution_name or settings.institution_id,
            ),
        }
        if source_name == TISS:
            count_text = tr("People: {count}", count=format_number(state.person_count))
        else:
            count_text = tr("Works: {count}", count=format_number(state.work_count))
        self.status_badge = Badge()
        self.last_sync_label = create_label(role="muted")
        self.banner = Banner()
        title_label = create_label(tr("Repository") if source_name == REPOSITORY else source_name, "heading")
        description_label = ElidedLabel(" · ".join(filter(None, descriptions[source_name])), "muted")
        super().__init__(
            create_row_layout(title_label, self.status_badge, None, create_label(count_text, "strong")),
            create_row_layout((description_label, 1), self.last_sync_label),
            self.banner,
            spacing=6,
        )
        self.setAccessibleName(source_name)

    def show_queue_state(self, is_running: bool) -> None:
        self.status_badge.set_content(*((tr("Syncing"), "info") if is_running else (tr("Queued"), "neutral")))

    def show_status(self, status: SyncStatus, recovery_action: NotificationAction | None) -> None:
        """Show `status`. If the sync did not succeed, `recovery_action` becomes the banner's button."""
        badges_by_outcome: dict[SyncOutcome, tuple[str, Severity]] = {
            SyncOutcome.NEVER_SYNCED: (tr("Not synced yet"), "neutral"),
            SyncOutcome.UNFINISHED: (tr("Interrupted"), "warning"),
            SyncOutcome.SUCCEEDED: (tr("Synced"), "success"),
            SyncOutcome.FAILED: (tr("Failed"), "danger"),
            SyncOutcome.RATE_LIMITED: (tr("Paused"), "warning"),
            SyncOutcome.CONFIRMATION_REQUIRED: (tr("To be confirmed"), "warning"),
        }
        badge_text, severity = badges_by_outcome[status.outcome]
        self.status_badge.set_content(badge_text, severity)
        summary_parts = [tr(describe_sync_age(status.finished_at))] if status.finished_at else []
        if status.outcome is SyncOutcome.SUCCEEDED:
            summary_parts.append(tr(status.format_summary()).rstrip("."))
        elif status.outcome is not SyncOutcome.NEVER_SYNCED:
            self.banner.set_message(tr(status.format_summary()), severity, recovery_action)
        self.last_sync_label.setText(" · ".join(summary_parts))
        for notice in status.notices:
            self.body_layout.addWidget(Banner(tr(notice), "neutral"))
