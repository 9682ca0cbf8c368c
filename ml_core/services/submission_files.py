"""Read submissions from PDFs, tables, text files and directories."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from ml_core.common.errors import UserError
from ml_core.common.messages import Message
from ml_core.common.progress import ProgressCallback, ignore_progress
from ml_core.domain.records import Submission
from ml_core.services.workspace import Workspace

if TYPE_CHECKING:
    from ml_core.pdf import ExtractionResult

# The submissions, and the warnings and errors from reading them.
type SubmissionReadResult = tuple[list[Submission], list[Message]]
type SubmissionCallback = Callable[[Submission], object]


def read_submissions_from_path(
    workspace: Workspace,
    path: Path,
    progress: ProgressCallback = ignore_progress,
    on_read: SubmissionCallback | None = None,
) -> SubmissionReadResult:
    """Read a text file, a PDF, a table or a directory of PDFs. Raises `UserError` if `path` is unreadable.

    For a directory, `on_read` gets each submission while the next ones are being read.
    """
    from ml_core.services.column_choices import load_table_options
    from ml_core.sources.files import TABLE_SUFFIXES, read_submissions, read_text

    if path.is_dir():
        return _read_directory(workspace, path, progress, on_read)
    if path.suffix.lower() == ".pdf":
        extraction = extract_pdf(workspace, path)
        return [replace(extraction.submission, id=path.stem)], list(extraction.warnings)
    if path.suffix.lower() in TABLE_SUFFIXES:
        table = read_submissions(path, options=load_table_options(workspace, for_submissions=True))
        return list(table.rows), list(table.row_errors)
    return [Submission(id=path.stem, abstract=read_text(path))], []


def read_submission_files(
    workspace: Workspace, paths: Sequence[Path], progress: ProgressCallback = ignore_progress
) -> Iterator[SubmissionReadResult]:
    """Yield one result per path, in order, reading concurrently.

    An unreadable path yields no submissions and its error message instead of raising.
    """
    from ml_core.pdf import WORKER_COUNT

    executor = ThreadPoolExecutor(WORKER_COUNT)
    try:
        results = executor.map(partial(_try_read_path, workspace, progress), paths)
        for completed_count in range(len(paths)):
            progress(Message("Reading the theses"), completed_count, len(paths))
            yield next(results)
    finally:
        executor.shutdown(cancel_futures=True)


def _try_read_path(workspace: Workspace, progress: ProgressCallback, path: Path) -> SubmissionReadResult:
    from ml_core.sources.files import TABLE_SUFFIXES

    if not path.is_dir() and path.suffix.lower() not in (".pdf", ".txt", *TABLE_SUFFIXES):
        return [], [Message("This is neither a PDF nor a registration list.")]
    try:
        return read_submissions_from_path(workspace, path, progress)
    except UserError as error:
        return [], [error.message]


def _read_directory(
    workspace: Workspace, directory: Path, progress: ProgressCallback, on_read: SubmissionCallback | None
) -> SubmissionReadResult:
    paths = sorted(path for path in directory.rglob("*") if path.suffix.lower() == ".pdf" and path.is_file())
    if not paths:
        raise UserError("There is no PDF in the folder {folder}.", folder=str(directory))
    submissions, warnings = [], []
    for path, (file_submissions, file_warnings) in zip(
        paths, read_submission_files(workspace, paths, progress), strict=True
    ):
        if on_read and file_submissions:
            on_read(file_submissions[0])
        relative_path = path.relative_to(directory)
        submissions += [
            replace(submission, id=relative_path.with_suffix("").as_posix())
            for submission in file_submissions
        ]
        warnings += [
            Message("{file}: {problem}", file=str(relative_path), problem=warning)
            for warning in file_warnings
        ]
    return submissions, warnings


def group_pdf_notices(path: Path, notices: Sequence[Message]) -> dict[str, list[Message]]:
    """Return the `notices` from reading the PDF or directory at `path` by submission id."""
    if not path.is_dir():
        return {path.stem: list(notices)} if path.suffix.lower() == ".pdf" else {}
    notices_by_id: dict[str, list[Message]] = {}
    for notice in notices:
        submission_id = Path(str(notice.values["file"])).with_suffix("").as_posix()
        notices_by_id.setdefault(submission_id, []).append(notice)
    return notices_by_id


def extract_pdf(workspace: Workspace, path: Path) -> ExtractionResult:
    """Extract the submission in the PDF at `path` in a worker process."""
    return workspace.pdf_workers.extract_thesis(path)


def warm_up_pdf_extraction(workspace: Workspace) -> None:
    """Start a worker process, so that the next `extract_pdf` does not wait for it."""
    workspace.pdf_workers.warm_up()
