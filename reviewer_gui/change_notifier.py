"""Turn the `ChangeSet` of each finished job into signals and an index refresh."""

from PySide6.QtCore import QObject, Signal

from ml_core.common.progress import ProgressCallback
from ml_core.services.change_set import ChangeSet
from ml_core.services.workspace import Workspace
from reviewer_gui.job_runner import Job, JobRunner
from reviewer_gui.localization import tr


class ChangeNotifier(QObject):
    """Signals changes to the pages, and runs at most one indexing job at a time."""

    pool_changed = Signal()
    submissions_changed = Signal()
    settings_changed = Signal()
    # The index is up to date, or another ranker is in use.
    ranking_changed = Signal()

    def __init__(self, workspace: Workspace, jobs: JobRunner, parent: QObject) -> None:
        super().__init__(parent)
        self._workspace = workspace
        self._jobs = jobs
        self.indexing_job: Job | None = None
        self._is_update_pending = False
        self._is_pool_indexed = False
        self._evidence_job: Job | None = None
        jobs.result_ready.connect(self.publish_changes)

    def publish_changes(self, change_set: object) -> None:
        """Emit the signals for `change_set`. Ignore a job result of any other type."""
        if not isinstance(change_set, ChangeSet):
            return
        if change_set.pool_changed:
            self.pool_changed.emit()
        if change_set.submissions_changed:
            self.submissions_changed.emit()
        if change_set.settings_changed:
            self.settings_changed.emit()
        if change_set.index_outdated and not change_set.pool_changed and self._is_pool_indexed:
            # The rankings of the confirmed boards are cached only until the index is replaced.
            self._start_recording_evidence()
        if change_set.pool_changed or change_set.index_outdated:
            self.update_index()

    def update_index(self) -> None:
        """Start an indexing job, or schedule one to follow the job that is running."""
        self._is_update_pending, self._is_pool_indexed = self.indexing_job is not None, False
        if self.indexing_job is None and not self._jobs.is_closed:
            title = tr("Preparing the search")
            self.indexing_job = self._jobs.start_background_job(title, self._workspace.warm_up_search)
            self.indexing_job.succeeded.connect(self._handle_indexing_success)
            self.indexing_job.finished.connect(self._finish_indexing)

    def _handle_indexing_success(self) -> None:
        self._is_pool_indexed = not self._is_update_pending
        self._start_recording_evidence()

    def _finish_indexing(self) -> None:
        self.indexing_job = None
        if not self._jobs.is_closed:
            self.ranking_changed.emit()
            if self._is_update_pending:
                self.update_index()

    def _start_recording_evidence(self) -> None:
        workspace = self._workspace

        def record_evidence(progress: ProgressCallback) -> int:
            from ml_core.services.frozen_evidence import record_missing_evidence

            return record_missing_evidence(workspace, progress)

        # The new job also covers the boards that the previous one has not reached.
        if self._evidence_job:
            self._evidence_job.cancel()
        self._evidence_job = self._jobs.start_background_job("", record_evidence)
