"""Train the siamese projection over frozen embeddings, in numpy, with a contrastive loss (InfoNCE)."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import batched, islice

import numpy as np
from scipy import sparse

from ml_core.common.messages import Message
from ml_core.common.progress import ProgressCallback, ignore_progress
from ml_core.domain.records import PoolWork
from ml_core.ranking.array_utils import BoolArray, FloatArray, IntArray, normalize_l2
from ml_core.ranking.encoding.encoder import SentenceEncoder
from ml_core.ranking.index.search_index import DocumentKind, SearchIndex
from ml_core.ranking.index.statistics import IndexStatistics
from ml_core.ranking.learning.sampling import MASKED_LOGIT
from ml_core.ranking.learning.trainer import compute_cross_entropy
from ml_core.ranking.text.analyzer import AnalyzedText

# These hyperparameters were chosen on the period before the held-out one (docs/figures.md).
STEP_COUNT = 40
BATCH_SIZE = 512
_LEARNING_RATE = 4.0
# Pulls the projection towards the whitening that it starts from.
_WEIGHT_DECAY = 0.01
_INVERSE_TEMPERATURE = 7
# The newest links are kept. This bounds the pairs at 60 MB.
_MAX_LINK_COUNT = 20_000
# Encoding is the slowest step, so the number of German abstracts is bounded too.
_MAX_BILINGUAL_COUNT = 1000
_ENCODING_BATCH_SIZE = 32


@dataclass(frozen=True, eq=False)
class TrainingPairs:
    """Whitened `anchors` and `positives` of shape (pairs, dimensions), and the link behind each pair."""

    anchors: FloatArray
    positives: FloatArray
    links: IntArray


def encode_german_abstracts(
    works: Iterable[PoolWork], encoder: SentenceEncoder, progress: ProgressCallback = ignore_progress
) -> dict[int, FloatArray]:
    """Return, by work key, the embedding of the German abstract of the first `works` with both languages.

    The index holds the embedding of such a work's English abstract only.
    """
    translations: dict[int, str] = {}
    for pool_work in works:
        progress(Message("Reading the pool"), 0, 0)
        if translation := AnalyzedText.from_document(pool_work.work).translation:
            translations[pool_work.key] = translation
            if len(translations) == _MAX_BILINGUAL_COUNT:
                break
    embeddings: dict[int, FloatArray] = {}
    for keys in batched(translations, _ENCODING_BATCH_SIZE, strict=False):
        progress(Message("Encoding the German abstracts"), len(embeddings), len(translations))
        embeddings.update(zip(keys, encoder.encode_texts([translations[key] for key in keys]), strict=True))
    return embeddings


def build_training_pairs(
    statistics: IndexStatistics, german_embeddings: Mapping[int, FloatArray]
) -> TrainingPairs:
    """Pair each work with the centroid of each of its reviewers' other documents, and with its German text.

    `german_embeddings` maps the key of a bilingual work to the embedding of its German abstract.
    """
    index, link_weights = statistics.index, statistics.link_centroid_weights
    whitening, _ = statistics.reviewer_centroids
    is_work_link = index.document_kinds[index.link_documents] != DocumentKind.PROFILE
    links = np.flatnonzero(is_work_link & (np.diff(statistics.link_offsets) > 1)[index.link_reviewers])
    links = links[np.argsort(statistics.link_age_years[links], kind="stable")[:_MAX_LINK_COUNT]]
    embedding_sums = np.stack(
        [
            link_weights[own_links] @ (index.embeddings[index.link_documents[own_links]] - whitening.mean)
            for own_links in map(statistics.get_link_slice, range(statistics.reviewer_count))
        ]
    )
    works = index.embeddings[index.link_documents[links]] - whitening.mean
    centroids = embedding_sums[index.link_reviewers[links]] - link_weights[links, None] * works

    link_work_keys = index.work_keys[index.link_documents]
    _, bilingual_links, _ = np.intersect1d(link_work_keys, list(german_embeddings), return_indices=True)
    english_texts = index.embeddings[index.link_documents[bilingual_links]]
    german_texts = np.array(
        [german_embeddings[key] for key in link_work_keys[bilingual_links].tolist()], np.float32
    ).reshape(english_texts.shape)
    return TrainingPairs(
        np.vstack([normalize_l2(works @ whitening.matrix), whitening(german_texts)]),
        np.vstack([normalize_l2(centroids @ whitening.matrix), whitening(english_texts)]),
        np.concatenate([links, bilingual_links]),
    )


def iter_unit_batches(units: IntArray, generator: np.random.Generator) -> Iterator[IntArray]:
    """Yield batches of indices into the non-empty `units`, epoch after epoch, without end.

    A batch holds whole units where possible, so that its negatives are hard: colleagues in the same field.
    """
    _, unit_indices = np.unique(units, return_inverse=True)
    while True:
        unit_order = generator.permutation(unit_indices.max() + 1)
        order = np.lexsort((generator.random(len(units)), unit_order[unit_indices]))
        batches = np.array_split(order, max(1, len(order) // BATCH_SIZE))
        yield from (batches[index] for index in generator.permutation(len(batches)))


def compute_contrastive_loss(
    matrix: FloatArray,
    anchors: FloatArray,
    positives: FloatArray,
    is_related: BoolArray,
    pair_weights: FloatArray,
) -> tuple[float, FloatArray]:
    """Return the loss of matching each anchor to its positive, and the gradient with respect to `matrix`.

    The other positives are the negatives, except where `is_related`, of shape (pairs, pairs), is set.
    """
    inputs = np.vstack([anchors, positives])
    outputs = inputs @ matrix
    unit_outputs = normalize_l2(outputs)
    left, right = np.split(unit_outputs, 2)
    is_masked = is_related & ~np.eye(len(left), dtype=bool)
    loss, logit_gradient = compute_cross_entropy(
        _INVERSE_TEMPERATURE * left @ right.T + MASKED_LOGIT * is_masked,
        np.diag(pair_weights / pair_weights.mean()),
    )
    gradient = _INVERSE_TEMPERATURE * np.vstack([logit_gradient @ right, logit_gradient.T @ left])
    # The Jacobian of y / |y| removes the radial component and divides by |y|.
    gradient -= unit_outputs * (gradient * unit_outputs).sum(axis=1, keepdims=True)
    norms = np.linalg.norm(outputs, axis=1, keepdims=True)
    return loss, inputs.T @ (gradient / np.where(norms > 0, norms, 1))


def train_projection(
    index: SearchIndex,
    german_embeddings: Mapping[int, FloatArray],
    seed: int,
    on_step: Callable[[int, float], None],
) -> FloatArray | None:
    """Return the projection matrix for centred embeddings, or None if `index` yields no pair.

    `on_step` receives the step and its loss. Confirmed submissions are left out, because a deleted one could
    not be removed from the matrix.
    """
    is_published = index.document_kinds[index.link_documents] != DocumentKind.CONFIDENTIAL_SUBMISSION
    if not is_published.any():
        return None
    statistics = IndexStatistics(index if is_published.all() else index.filter_links(is_published))
    index, pairs = statistics.index, build_training_pairs(statistics, german_embeddings)
    if not len(pairs.links):
        return None
    documents, reviewers = index.link_documents[pairs.links], index.link_reviewers[pairs.links]
    units = index.document_departments[documents]
    units = np.where(units >= 0, units, index.reviewer_units[reviewers, 0])
    is_linked = sparse.csr_array(
        (np.ones(len(index.link_documents), bool), (index.link_documents, index.link_reviewers))
    )
    identity = np.eye(index.embeddings.embedding_dimension, dtype=np.float32)
    matrix = identity.copy()
    for step, batch in enumerate(islice(iter_unit_batches(units, np.random.default_rng(seed)), STEP_COUNT)):
        loss, gradient = compute_contrastive_loss(
            matrix,
            pairs.anchors[batch],
            pairs.positives[batch],
            is_linked[documents[batch]][:, reviewers[batch]].toarray(),
            statistics.link_role_weights[pairs.links[batch]],
        )
        matrix -= _LEARNING_RATE * (1 - step / STEP_COUNT) * (gradient + _WEIGHT_DECAY * (matrix - identity))
        on_step(step + 1, loss)
    projection: FloatArray = statistics.reviewer_centroids[0].matrix @ matrix
    return projection
