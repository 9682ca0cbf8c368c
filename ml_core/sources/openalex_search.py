"""Search OpenAlex for recent publications by a few general terms."""

import re
from collections.abc import Sequence
from datetime import date

from ml_core.common.errors import UserError
from ml_core.common.messages import Message
from ml_core.common.progress import ProgressCallback
from ml_core.domain.records import Work
from ml_core.sources.json_values import require_object_list
from ml_core.sources.openalex_client import PAGE_SIZE, OpenAlexClient
from ml_core.sources.openalex_records import WORK_FIELDS, parse_publication
from ml_core.sources.sync_context import SyncContext
from ml_core.store import Store

MAX_TERM_COUNT = 5
MAX_WORDS_PER_TERM = 3
MAX_TERM_LENGTH = 50
LOOKBACK_YEARS = 6


def parse_search_terms(text: str) -> list[str]:
    """Split `text` at commas and semicolons. Raises `UserError` if it has no term or exceeds a limit.

    Terms are reduced to lower-case words, so that none is an operator of OpenAlex's search syntax.
    """
    parts = (" ".join(re.findall(r"[^\W_]+", part.lower())) for part in re.split("[,;\n]", text))
    terms = list(dict.fromkeys(filter(None, parts)))
    if not 0 < len(terms) <= MAX_TERM_COUNT or any(
        len(term.split()) > MAX_WORDS_PER_TERM or len(term) > MAX_TERM_LENGTH for term in terms
    ):
        raise UserError(
            "Enter up to {count} general terms of at most {words} words each, separated by commas.",
            count=MAX_TERM_COUNT,
            words=MAX_WORDS_PER_TERM,
        )
    return terms


def search_publications(store: Store, terms: Sequence[str], progress: ProgressCallback) -> list[Work]:
    """Return the most relevant recent publications that contain all `terms`, from one request."""
    parameters = {
        "search": " ".join(f'"{term}"' if " " in term else term for term in terms),
        "filter": f"from_publication_date:{date.today().year - LOOKBACK_YEARS}-01-01,has_abstract:true",
        "per_page": str(PAGE_SIZE),
        "select": WORK_FIELDS,
    }
    with SyncContext(store, progress, max_attempts=2) as context:
        context.report_progress(Message("OpenAlex: reading publications"))
        results = require_object_list(OpenAlexClient(context).fetch_json("works", parameters).get("results"))
        institution_id = context.source_settings.institution_id
    return [work for result in results[:PAGE_SIZE] if (work := parse_publication(result, institution_id))]
