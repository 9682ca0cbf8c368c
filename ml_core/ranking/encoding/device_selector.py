"""Run a model on the CPU, and move its batches to the GPU once that is ready, correct and faster."""

import logging
import threading
from collections.abc import Callable
from time import perf_counter

import numpy as np

from ml_core.common.gpu_setting import GpuSetting, get_gpu_setting, mark_gpu_call
from ml_core.ranking.array_utils import FloatArray, IntArray, normalize_l2
from ml_core.ranking.encoding import gpu_backends
from ml_core.ranking.encoding.encoder_model import EncoderModel
from ml_core.ranking.thread_pool import get_executor

CPU_DEVICE = "CPU"
# A search has at most four passages, so it is encoded on the CPU and never waits for a driver.
MIN_GPU_PASSAGE_COUNT = 8
# The GPU is started once the CPU has spent this long on batches. Shorter work ends before it would be ready.
GPU_START_DELAY_SECONDS = 2.0

# Tolerates the quantisation error of any exported encoder. A faulty driver scores far lower.
_MIN_COSINE_SIMILARITY = 0.9
# Drivers and runtimes raise arbitrary exception types, and the CPU is always available as a fallback.
_BACKEND_ERRORS = (Exception,)
# DirectML allows one call at a time, and a process has one marker file.
_gpu_lock = threading.Lock()
_logger = logging.getLogger(__name__)

type StartCallback = Callable[[], object] | None


class DeviceSelector:
    """Encodes passages with `model`. The CPU keeps working while a background thread starts the GPU."""

    def __init__(self, model: EncoderModel, *, use_gpu: bool) -> None:
        self._model, self._encode_on_cpu = model, model.load_int8_function()
        self._gpu_backend: gpu_backends.GpuBackend | None = None
        self._is_start_pending, self._cpu_batch_seconds = use_gpu, 0.0
        self.start_thread: threading.Thread | None = None

    @property
    def device(self) -> str:
        """The device that encodes batches."""
        return backend.device if (backend := self._gpu_backend) else CPU_DEVICE

    def encode_passages(self, passages: list[IntArray], on_started: StartCallback = None) -> FloatArray:
        """Return unnormalised embeddings of shape (passages, dimensions). A GPU error disables the GPU.

        For the few passages of one search, `on_started` is called once they are queued.
        """
        if len(passages) < MIN_GPU_PASSAGE_COUNT:
            return self._encode_passages_on_cpu(passages, on_started)
        if (embeddings := self._encode_passages_on_gpu(passages)) is not None:
            return embeddings
        start_time = perf_counter()
        embeddings = self._encode_passages_on_cpu(passages)
        cpu_seconds = perf_counter() - start_time
        self._cpu_batch_seconds += cpu_seconds
        if (
            self._is_start_pending
            and self._cpu_batch_seconds >= GPU_START_DELAY_SECONDS
            and get_gpu_setting() == GpuSetting.ENABLED
        ):
            self._is_start_pending = False
            # A daemon thread, so that a driver that hangs at its start does not delay the exit.
            self.start_thread = threading.Thread(
                target=self._start_gpu, args=(passages, embeddings, cpu_seconds), name="gpu", daemon=True
            )
            self.start_thread.start()
        return embeddings

    def _encode_passages_on_cpu(
        self, passages: list[IntArray], on_started: StartCallback = None
    ) -> FloatArray:
        def encode_passage(passage: IntArray) -> FloatArray:
            return self._encode_on_cpu(passage[None], np.ones((1, len(passage)), np.bool_))

        # Two threads that are woken at once often share a core, so this thread takes a passage too.
        other_embeddings = get_executor().map(encode_passage, passages[1:])
        if on_started:
            on_started()
        return np.concatenate([encode_passage(passages[0]), *other_embeddings])

    def _encode_passages_on_gpu(self, passages: list[IntArray]) -> FloatArray | None:
        if not (backend := self._gpu_backend):
            return None
        try:
            if get_gpu_setting() == GpuSetting.ENABLED:
                with _gpu_lock, mark_gpu_call():
                    return backend.encode_passages(passages)
            self._is_start_pending = True
        except _BACKEND_ERRORS:
            _logger.warning("The GPU failed; using the CPU.", exc_info=True)
        self._gpu_backend = None
        return None

    def _start_gpu(self, passages: list[IntArray], cpu_embeddings: FloatArray, cpu_seconds: float) -> None:
        """Load the GPU backend, and use it if it reproduces `cpu_embeddings` in under `cpu_seconds`."""
        if not (load_backend := gpu_backends.detect_gpu_backend()):
            return
        try:
            with _gpu_lock, mark_gpu_call():
                backend = load_backend(self._model)
                embeddings = backend.encode_passages(passages)
                # The first call also compiles kernels, so the second one is timed.
                start_time = perf_counter()
                backend.encode_passages(passages)
                gpu_seconds = perf_counter() - start_time
        except _BACKEND_ERRORS:
            _logger.warning("The GPU could not be started; using the CPU.", exc_info=True)
            return
        if (normalize_l2(embeddings) * normalize_l2(cpu_embeddings)).sum(1).min() < _MIN_COSINE_SIMILARITY:
            _logger.warning("The GPU's embeddings differ from the CPU's; using the CPU.")
        elif gpu_seconds < cpu_seconds:
            self._gpu_backend = backend
