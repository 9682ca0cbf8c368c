"""Compare a query's closest documents with it and with each other, in the whitened embedding space.

Within one field every document is close to the query. Whitening and the correction for hubness then separate
reviewers whom the plain similarities rank alike. The cost does not depend on the size of the pool.
"""

import numpy as np

from ml_core.ranking import parameters
from ml_core.ranking.array_utils import FloatArray, IntArray, compute_log_softmax
from ml_core.ranking.index.statistics import IndexStatistics
from ml_core.ranking.similarity import DocumentSimilarities

_FEATURE_NAMES = ("local.votes", "local.distinct", "local.feedback")
# The z-scores that are tried in turn as a prefilter. In a large pool, the first leaves enough documents.
_MIN_FUSED_SCORES = (3, -np.inf)


def compute_local_features(
    statistics: IndexStatistics, query_embedding: FloatArray, similarities: DocumentSimilarities
) -> dict[str, FloatArray]:
    """Return `local.*`: the logarithm of the votes of the closest documents, with shape (reviewers,)."""
    index = statistics.index
    documents = _find_closest_documents(statistics, similarities)
    votes = np.zeros((len(_FEATURE_NAMES), statistics.reviewer_count), np.float32)
    if len(documents):
        whitening, _ = statistics.reviewer_centroids
        logits = _compute_logits(
            whitening(index.embeddings[documents]),
            whitening(query_embedding),
            similarities.fused_score[documents],
        )
        links = statistics.find_document_links(documents)
        link_votes = np.exp(compute_log_softmax(logits))[
            :, documents.searchsorted(index.link_documents[links])
        ]
        np.add.at(
            votes.T, index.link_reviewers[links], (link_votes * statistics.link_centroid_weights[links]).T
        )
    return dict(zip(_FEATURE_NAMES, np.log(votes + parameters.LOCAL_VOTE_EPSILON), strict=True))


def _find_closest_documents(statistics: IndexStatistics, similarities: DocumentSimilarities) -> IntArray:
    """Return up to `LOCAL_DOCUMENT_COUNT` encoded documents with the highest fused score, by index."""
    scores, count = similarities.fused_score, parameters.LOCAL_DOCUMENT_COUNT
    for min_score in _MIN_FUSED_SCORES:
        documents = np.flatnonzero(scores >= min_score)
        documents = documents[statistics.index.is_encoded[documents]]
        if len(similarities.excluded_documents):
            documents = documents[~np.isin(documents, similarities.excluded_documents)]
        if len(documents) >= count:
            # Selecting by the threshold is faster than `argpartition`.
            documents = documents[scores[documents] >= np.partition(scores[documents], -count)[-count]]
            break
    return np.sort(documents[np.argsort(-scores[documents], kind="stable")[:count]])


def _compute_logits(
    embeddings: FloatArray, query_embedding: FloatArray, fused_score: FloatArray
) -> FloatArray:
    """Return the vote logits for `_FEATURE_NAMES`, with shape (3, documents). The embeddings are whitened.

    `local.distinct` subtracts a document's mean cosine with its nearest neighbours, as in CSLS (Conneau et
    al. 2018). `local.feedback` is pseudo-relevance feedback: the cosine with the other close documents.
    """
    pair_cosines = embeddings @ embeddings.T
    np.fill_diagonal(pair_cosines, 0)
    hubness = np.sort(pair_cosines, axis=1)[:, -parameters.LOCAL_NEIGHBOR_COUNT :].mean(axis=1)
    logits = (
        parameters.LOCAL_INVERSE_TEMPERATURE * (embeddings @ query_embedding)
        + parameters.BROAD_INVERSE_TEMPERATURE * fused_score
    )
    feedback_cosines = np.exp(compute_log_softmax(fused_score)) @ pair_cosines
    return np.stack(
        [
            logits,
            logits - parameters.LOCAL_INVERSE_TEMPERATURE * hubness,
            parameters.FEEDBACK_INVERSE_TEMPERATURE * feedback_cosines,
        ]
    )
