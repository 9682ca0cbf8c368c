"""Keep the embeddings of recent queries in memory, across changes of the index."""

from collections.abc import Sequence
from weakref import WeakKeyDictionary

from ml_core.ranking.array_utils import FloatArray
from ml_core.ranking.encoding.device_selector import StartCallback
from ml_core.ranking.encoding.encoder import MAX_QUERY_TOKENS, SentenceEncoder
from ml_core.ranking.lru_cache import LruCache
from ml_core.ranking.text.analyzer import AnalyzedText, hash_string

# Several examination periods, in under 4 MB.
MAX_CACHED_QUERY_COUNT = 2000

# The keys are hashes, so no text outlives its thesis.
_caches: WeakKeyDictionary[SentenceEncoder, LruCache[int, FloatArray]] = WeakKeyDictionary()


def encode_queries(
    encoder: SentenceEncoder,
    texts: Sequence[AnalyzedText],
    on_started: StartCallback = None,
) -> list[FloatArray]:
    """Return the embedding of each of `texts`. Thread-safe.

    Only those that are not cached are encoded. `DeviceSelector.encode_passages` describes `on_started`.
    """
    cache = _caches.setdefault(encoder, LruCache(MAX_CACHED_QUERY_COUNT))
    keys = [hash_string(f"{text.heading}\0{text.body}") for text in texts]
    embeddings = {key: embedding for key in keys if (embedding := cache.get(key)) is not None}
    if missing_texts := {key: text for key, text in zip(keys, texts, strict=True) if key not in embeddings}:
        new_embeddings = encoder.encode_documents(list(missing_texts.values()), MAX_QUERY_TOKENS, on_started)
        for key, embedding in zip(missing_texts, new_embeddings, strict=True):
            embeddings[key] = embedding
            cache.put(key, embedding)
    return [embeddings[key] for key in keys]
