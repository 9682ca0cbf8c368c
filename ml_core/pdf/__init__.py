"""Extract a submission from a thesis PDF: title, people, abstracts, keywords and references."""

from ml_core.pdf.client import WORKER_COUNT, ExtractionResult, PdfWorkerPool, extract_thesis

__all__ = ["WORKER_COUNT", "ExtractionResult", "PdfWorkerPool", "extract_thesis"]
