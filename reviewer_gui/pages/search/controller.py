"""Manage the draft and the background requests of the Search page, independently of its widgets."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, QTimer, Signal

from ml_core.common.errors import UserError
from ml_core.common.messages import Message
from ml_core.common.progress import ProgressCallback
from ml_core.domain.board import SavedSubmission
from ml_core.domain.records import Submission
from ml_core.services import draft_storage, search
from ml_core.services.saved_copies import find_saved_copy
from ml_core.services.search import SearchOptions, SearchResponse
from ml_core.services.submission_draft import SubmissionDraft
from ml_core.services.workspace import Workspace
from reviewer_gui.app_context import AppContext
from reviewer_gui.localization import tr
from reviewer_gui.pages.search.autosave import AutosaveQueue
from reviewer_gui.widgets.completion import build_completion_candidates

SEARCH_DEBOUNCE_MS = 200
# An edit that changes the length by more characters counts as a paste, and is searched without delay.
MAX_KEYSTROKE_LENGTH_CHANGE = 4
# After this delay, an overwritten title or supervisor is a correction, not part of the next submission.
BASELINE_COMMIT_DELAY_MS = 60_000


@dataclass(frozen=True)
class SearchParameters:
    """The state of the result view's controls. `method` names a developer mode method, or is None."""

    options: SearchOptions
    method: str | None = None


@dataclass(frozen=True)
class InputChoices:
    """The entries of the page's completers and combo boxes."""

    name_completions: dict[str, str]
    department_completions: dict[str, str]
    units_by_faculty: dict[str, list[str]]
    method_names: list[str]


class SearchController(QObject):
    """Owns the current draft and the latest search response. `get_parameters` is called for each search."""

    # Another submission was opened. The argument is the list of extraction notices.
    draft_opened = Signal(list)
    # The current submission was changed elsewhere.
    draft_reloaded = Signal()
    # An edit started a new submission. The argument is the previous draft.
    draft_split = Signal(object)
    shortlist_changed = Signal()
    search_started = Signal()
    search_finished = Signal()
    search_failed = Signal(object)
    saved_copy_changed = Signal()
    method_load_aborted = Signal()
    input_choices_loaded = Signal(object)

    def __init__(
        self, context: AppContext, get_parameters: Callable[[], SearchParameters], parent: QObject
    ) -> None:
        super().__init__(parent)
        self._context, self._workspace = context, context.workspace
        self._get_parameters = get_parameters
        self.draft = SubmissionDraft(Submission())
        self.search_response = SearchResponse()
        # The submission in a period that has the text of the draft, if the draft is in none.
        self.saved_copy: SavedSubmission | None = None
        self.autosave_queue = AutosaveQueue(context, self)
        self.debounce_timer = QTimer(self, singleShot=True, interval=SEARCH_DEBOUNCE_MS)
        self._baseline_timer = QTimer(self, singleShot=True, interval=BASELINE_COMMIT_DELAY_MS)
        self._search_worker = context.jobs.create_request_worker(self._handle_search_error)
        self._choices_worker = context.jobs.create_request_worker()
        self._copy_worker = context.jobs.create_request_worker()
        self._open_worker = context.jobs.create_request_worker()
        self._reload_worker = context.jobs.create_request_worker()
        self._loading_path: Path | None = None
        self._is_loading_method = False
        self._last_opened_id: str | None = None
        # The change signals since the last refresh, minus those caused by the autosave queue.
        self._external_change_count = 0

        self.debounce_timer.timeout.connect(self.start_search)
        self._baseline_timer.timeout.connect(lambda: self.draft.commit_baseline())
        self.autosave_queue.state_changed.connect(self._reload_worker.discard_request)
        self.autosave_queue.state_changed.connect(self._record_last_opened_id)
        self.autosave_queue.draft_saved.connect(lambda: self._count_external_changes(-1))
        changes = context.changes
        changes.submissions_changed.connect(lambda: self._count_external_changes(1))
        for signal in (changes.pool_changed, changes.settings_changed, changes.ranking_changed):
            signal.connect(lambda: self._count_external_changes(1))
            signal.connect(self.load_input_choices)

    # Opening drafts

    def open_draft(self, draft: SubmissionDraft, notices: Sequence[Message] = ()) -> None:
        self.autosave_queue.flush_pending_drafts()
        self._loading_path = None
        self._open_worker.discard_request()
        self.draft, self.saved_copy = draft, None
        self._record_last_opened_id()
        self.draft_opened.emit(list(notices))

    def open_last_submission(self) -> None:
        def open_stored_draft(draft: SubmissionDraft | None) -> None:
            if draft:
                self._last_opened_id = draft.id
                self.open_draft(draft)

        task = partial(draft_storage.load_last_opened_draft, self._workspace)
        self._open_worker.submit_request(task, open_stored_draft)

    def open_submission(self, submission_id: str, fallback_draft: SubmissionDraft | None = None) -> None:
        """Open the saved submission `submission_id`, or `fallback_draft` if it does not exist."""

        def open_newest_draft(stored_draft: SubmissionDraft | None) -> None:
            pending_draft = self.autosave_queue.find_pending_draft(submission_id)
            if draft := pending_draft or stored_draft or fallback_draft:
                self.open_draft(draft)

        if submission_id and submission_id != self.draft.id:
            task = partial(draft_storage.load_draft, self._workspace, submission_id)
            self._open_worker.submit_request(task, open_newest_draft)

    def open_file(self, path: Path) -> None:
        def open_extracted_draft(result: tuple[SubmissionDraft, list[Message]]) -> None:
            # The user may have opened another submission in the meantime.
            if self._loading_path == path:
                draft, notices = result
                self.open_draft(self.autosave_queue.find_pending_draft(draft.id) or draft, notices)
                if self.draft.is_dirty or not self.draft.is_persisted:
                    self.autosave_queue.save_draft(self.draft)

        self._loading_path = path
        # A pending request, such as that for the last submission at start-up, would supersede the file.
        self._open_worker.discard_request()
        task = partial(draft_storage.load_draft_from_file, self._workspace, path)
        self._context.jobs.start_job(tr("Reading {name}", name=path.name), task, open_extracted_draft)

    def _record_last_opened_id(self) -> None:
        submission_id = self.draft.id if self.draft.is_persisted else ""
        if self._last_opened_id != submission_id:
            self._last_opened_id = submission_id
            task = partial(draft_storage.set_last_opened_id, self._workspace, submission_id)
            self._context.jobs.submit_write(task, on_error=lambda _: None)

    # Changes made elsewhere

    def _count_external_changes(self, increment: int) -> None:
        self._external_change_count += increment

    def apply_external_changes(self) -> None:
        """Reload the draft and search again. Autosaves are ignored: they would restart a running search."""
        if not self._external_change_count:
            return
        self._external_change_count = 0
        if self.draft.is_persisted and self.autosave_queue.is_idle:
            task = partial(draft_storage.load_draft, self._workspace, self.draft.id)
            self._reload_worker.submit_request(task, partial(self._adopt_stored_draft, self.draft))
        self.start_search()

    def _adopt_stored_draft(self, draft: SubmissionDraft, stored_draft: SubmissionDraft | None) -> None:
        if draft is not self.draft or draft.is_dirty or not self.autosave_queue.is_idle:
            return
        if stored_draft is None:
            self.open_draft(SubmissionDraft(Submission()))
        elif draft.period != stored_draft.period or not draft.has_same_content(stored_draft):
            self.draft = stored_draft
            self.draft_reloaded.emit()
            self.start_search()

    # Editing

    def edit_field(self, field_name: str, value: object) -> None:
        previous_draft, previous_value = self.draft, getattr(self.draft.submission, field_name)
        self.draft = previous_draft.apply_edit(**{field_name: value})
        self.autosave_queue.schedule_save(self.draft)
        self._baseline_timer.start()
        self._open_worker.discard_request()
        if self.draft is not previous_draft:
            self.saved_copy = None
            self.autosave_queue.save_draft(previous_draft)
            self._record_last_opened_id()
            self.draft_split.emit(previous_draft)
        elif abs(len(str(value)) - len(str(previous_value))) > MAX_KEYSTROKE_LENGTH_CHANGE:
            self.start_search()
        else:
            self.debounce_timer.start()

    def undo_split(self, original_draft: SubmissionDraft, split_draft: SubmissionDraft) -> None:
        """Merge `split_draft` back into `original_draft`, and delete its saved copy."""
        from ml_core.services.submissions import delete_submissions

        def delete_split_submission() -> None:
            if split_draft.is_persisted:
                self._context.jobs.start_job(
                    tr("Deleting"), lambda _: delete_submissions(self._workspace, [split_draft.id])
                )

        self.autosave_queue.cancel_scheduled_save(split_draft)
        original_draft.merge_draft(split_draft)
        self.open_draft(original_draft)
        self.autosave_queue.save_draft(original_draft, delete_split_submission)

    def save_current_draft(self, on_success: Callable[[Submission], object]) -> None:
        """Save the draft, and pass its submission, which then has an id, to `on_success`."""
        draft = self.draft
        self.autosave_queue.save_draft(draft, lambda: on_success(draft.submission))

    def flush_pending_edits(self) -> None:
        self.draft.commit_baseline()
        self.autosave_queue.flush_pending_drafts()

    def set_shortlist(self, shortlist: dict[int, str]) -> None:
        self.draft.shortlist = shortlist
        self.draft.commit_baseline()
        self.autosave_queue.schedule_save(self.draft)
        self.shortlist_changed.emit()

    def restore_shortlist_entry(self, draft: SubmissionDraft, reviewer_key: int, note: str) -> None:
        """Add a removed reviewer to the shortlist of `draft`, which may no longer be the current draft."""
        draft.shortlist[reviewer_key] = note
        self.autosave_queue.save_draft(draft)
        if draft is self.draft:
            self.start_search()

    # Searching

    def load_input_choices(self) -> None:
        task = partial(_load_input_choices, self._workspace, bool(self._context.preferences["developer"]))
        self._choices_worker.submit_request(task, self.input_choices_loaded.emit)

    def start_search(self, *, loaded_method: str = "") -> None:
        """Search for the draft, after loading the selected method unless it is `loaded_method`."""
        self.debounce_timer.stop()
        draft = self.draft
        self._find_saved_copy()
        if not draft.has_text and not draft.shortlist:
            self._search_worker.discard_request()
            self._set_search_response(SearchResponse())
            return
        parameters = self._get_parameters() if draft.has_text else None
        if parameters:
            self.search_started.emit()
        if parameters and parameters.method and parameters.method != loaded_method:
            self._start_loading_method(parameters.method)
            return
        task = partial(_run_search, self._workspace, draft.submission, list(draft.shortlist), parameters)
        self._search_worker.submit_request(task, self._set_search_response)

    def _find_saved_copy(self) -> None:
        if self.draft.has_text and not self.draft.period:
            task = partial(find_saved_copy, self._workspace, self.draft.submission)
            self._copy_worker.submit_request(task, self._set_saved_copy)
        else:
            self._copy_worker.discard_request()
            self._set_saved_copy(None)

    def _set_saved_copy(self, saved_copy: SavedSubmission | None) -> None:
        self.saved_copy = saved_copy
        self.saved_copy_changed.emit()

    def _start_loading_method(self, method_name: str) -> None:
        def resume_search(_: None) -> None:
            self._is_loading_method = False
            self.start_search(loaded_method=method_name)

        def abort_loading() -> None:
            self._is_loading_method = False
            self.method_load_aborted.emit()
            self.start_search()

        if not self._is_loading_method:
            self._is_loading_method = True
            task = partial(_load_method, self._workspace, method_name)
            job = self._context.jobs.start_job(tr("Preparing the method"), task, resume_search)
            job.cancelled.connect(abort_loading)
            job.failed.connect(abort_loading)

    def _set_search_response(self, response: SearchResponse) -> None:
        self.search_response = response
        self.search_finished.emit()

    def _handle_search_error(self, error: Exception) -> None:
        if not isinstance(error, UserError):
            raise error
        self.search_failed.emit(error.message)


# The following functions run on worker threads. They import `experiments` only in developer mode.


def _load_input_choices(workspace: Workspace, is_developer_mode: bool) -> InputChoices:
    filter_options = search.load_filter_options(workspace)
    method_names: list[str] = []
    if is_developer_mode:
        from ml_core.experiments.methods import list_available_methods

        method_names = list_available_methods(workspace)
    return InputChoices(
        name_completions=build_completion_candidates(filter_options.person_names),
        department_completions=build_completion_candidates(filter_options.department_names),
        units_by_faculty=filter_options.units_by_faculty,
        method_names=method_names,
    )


def _load_method(workspace: Workspace, method_name: str, progress: ProgressCallback) -> None:
    """Load and cache a developer mode method. The first call can take minutes."""
    from ml_core.experiments.methods import load_method

    load_method(workspace, method_name, progress)


def _run_search(
    workspace: Workspace,
    submission: Submission,
    shortlisted_keys: list[int],
    parameters: SearchParameters | None,
) -> SearchResponse:
    scorer = None
    if parameters and parameters.method:
        from ml_core.experiments.methods import load_scorer

        scorer = load_scorer(workspace, parameters.method)
    options = parameters.options if parameters else None
    return search.search_with_shortlist(workspace, submission, shortlisted_keys, options, scorer)
