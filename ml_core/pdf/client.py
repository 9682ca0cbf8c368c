"""Extract PDFs in worker processes, so that a malformed file cannot crash or block the application."""

from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from queue import Empty, LifoQueue

from ml_core.common.errors import UserError
from ml_core.common.logging_setup import LOG_FILE_NAME
from ml_core.common.messages import Message
from ml_core.common.progress import CancelledError
from ml_core.common.serialization import decode_json
from ml_core.common.worker_process import HandlerError, ResourceLimitError, WorkerCrashError, WorkerProcess
from ml_core.domain.records import Submission
from ml_core.pdf.errors import WARNING_MESSAGES, PdfErrorCode, create_pdf_error
from ml_core.pdf.reply import Reply

TIMEOUT_SECONDS = 20
MEMORY_LIMIT_MB = 600
WORKER_COUNT = 2


@dataclass(frozen=True, slots=True)
class ExtractionResult:
    """The submission extracted from a PDF, with warnings about fields that the user should check."""

    submission: Submission
    warnings: tuple[Message, ...] = ()


class PdfWorkerPool:
    """Up to `WORKER_COUNT` extraction subprocesses, each started on first use. Thread-safe."""

    def __init__(self, *, memory_limit_mb: int = MEMORY_LIMIT_MB) -> None:
        self._is_closed = False
        # LIFO, so that a second subprocess starts only for concurrent requests.
        self._idle_workers: LifoQueue[WorkerProcess] = LifoQueue()
        for _ in range(WORKER_COUNT):
            self._idle_workers.put(
                WorkerProcess(
                    "ml_core.pdf.worker", timeout_seconds=TIMEOUT_SECONDS, memory_limit_mb=memory_limit_mb
                )
            )

    def warm_up(self) -> None:
        """Start one subprocess without waiting for it, to reduce the latency of the first extraction."""
        with suppress(Empty, CancelledError), self._acquire_worker(block=False) as worker:
            worker.start()

    def extract_thesis(self, path: Path | str) -> ExtractionResult:
        """Extract the thesis or paper at `path`. The submission's `id` is left empty.

        Raises `UserError` if nothing can be extracted, and `CancelledError` after `close`.
        """
        path = Path(path)
        try:
            with self._acquire_worker() as worker:
                reply = decode_json(worker.send_request(str(path.absolute())), Reply)
        except WorkerCrashError as error:
            raise create_pdf_error(PdfErrorCode.CORRUPT_FILE, path.name) from error
        except ResourceLimitError as error:
            raise create_pdf_error(PdfErrorCode.RESOURCE_LIMIT_EXCEEDED, path.name) from error
        except HandlerError as error:
            raise UserError(
                "An error in this program stopped the reading of the PDF. Paste the abstract instead, "
                "and send {log} from the data folder to your IT support.",
                log=LOG_FILE_NAME,
            ) from error
        if reply.error_code:
            raise create_pdf_error(reply.error_code, path.name)
        warnings = tuple(WARNING_MESSAGES[warning_code] for warning_code in reply.warning_codes)
        return ExtractionResult(reply.submission, warnings)

    def close(self) -> None:
        """Kill the idle subprocesses without blocking. A busy one is killed when its request ends."""
        self._is_closed = True
        idle_workers = []
        with suppress(Empty):
            while True:
                idle_workers.append(self._idle_workers.get_nowait())
        for worker in idle_workers:
            worker.close()
            # Unblocks a thread that is waiting in `_acquire_worker`.
            self._idle_workers.put(worker)

    @contextmanager
    def _acquire_worker(self, *, block: bool = True) -> Iterator[WorkerProcess]:
        worker = self._idle_workers.get(block)
        try:
            if self._is_closed:
                raise CancelledError
            yield worker
        finally:
            self._idle_workers.put(worker)
            if self._is_closed:
                self.close()


def extract_thesis(path: Path | str) -> ExtractionResult:
    """Extract one PDF in a temporary subprocess. For several, a `PdfWorkerPool` is faster."""
    with closing(PdfWorkerPool()) as worker_pool:
        return worker_pool.extract_thesis(path)
