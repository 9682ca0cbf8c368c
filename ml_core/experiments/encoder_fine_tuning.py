"""Fine-tune the encoder with a contrastive loss on pairs of works by the same supervisor."""

from collections import defaultdict
from functools import partial
from itertools import islice
from typing import Any

import numpy as np
import torch
from torch.nn import functional

from ml_core.common.errors import UserError
from ml_core.experiments import preprocessing, pretrained_models, training_loop
from ml_core.experiments.context import ExperimentContext
from ml_core.ranking.array_utils import BoolArray, IntArray
from ml_core.ranking.encoding.encoder import SentenceEncoder
from ml_core.ranking.index.search_index import DocumentKind, LinkRole, SearchIndex
from ml_core.ranking.learning import temporal_splits

_BATCH_SIZE = 16
_EPOCH_COUNT = 2
_LEARNING_RATE = 2e-5
_INVERSE_TEMPERATURE = 20
# The newest split is the test set. The one before it is the validation set.
_HELD_OUT_SPLIT_COUNT = 2

# A reviewer index and a work key.
type _SupervisorLink = tuple[int, int]


def fine_tune_encoder(
    model: Any, encoder: SentenceEncoder, index: SearchIndex, context: ExperimentContext
) -> None:
    """Train `model` in place, with in-batch negatives. `encoder` provides the tokenisation.

    The positive example for a work is another work by its supervisor. Raises `UserError` if `index` has
    too few such pairs.
    """
    boundaries = list(islice(temporal_splits.iter_split_boundaries(index), _HELD_OUT_SPLIT_COUNT))
    is_training_link, validation_documents = boundaries[-1]
    link_work_keys = index.work_keys[index.link_documents]
    is_supervisor_link = np.isin(index.link_roles, (LinkRole.SUPERVISOR, LinkRole.LAST_AUTHOR))
    # Published works only: a deleted submission could not be removed from the weights.
    is_supervisor_link &= index.document_kinds[index.link_documents] == DocumentKind.POOL_WORK
    passages_by_work: dict[int, list[IntArray]] = {}
    for pool_work in context.workspace.store.iter_works(set(link_work_keys[is_supervisor_link].tolist())):
        abstract = preprocessing.get_english_abstract(pool_work.work)
        passages_by_work[pool_work.key] = encoder.tokenize_passages(f"{pool_work.work.title}. {abstract}")

    def select_links(link_mask: BoolArray) -> list[_SupervisorLink]:
        is_selected = is_supervisor_link & link_mask
        links = zip(
            index.link_reviewers[is_selected].tolist(), link_work_keys[is_selected].tolist(), strict=True
        )
        return [(reviewer, work_key) for reviewer, work_key in links if passages_by_work.get(work_key)]

    training_works: dict[int, set[int]] = defaultdict(set)
    for reviewer, work_key in select_links(is_training_link):
        training_works[reviewer].add(work_key)

    def sample_anchors(link_mask: BoolArray) -> list[_SupervisorLink]:
        anchors = [
            (reviewer, key) for reviewer, key in select_links(link_mask) if training_works[reviewer] - {key}
        ]
        order = context.create_rng().permutation(len(anchors))[: context.options.max_work_count or None]
        return [anchors[anchor_index] for anchor_index in order]

    def compute_loss(batch: list[_SupervisorLink], rng: np.random.Generator) -> torch.Tensor:
        positive_keys = [int(rng.choice(sorted(training_works[reviewer] - {key}))) for reviewer, key in batch]
        work_keys = [key for _, key in batch] + positive_keys
        passages = [passages_by_work[key][rng.integers(len(passages_by_work[key]))] for key in work_keys]
        embeddings = pretrained_models.compute_mean_pooled_embeddings(model, passages)
        anchors, positives = functional.normalize(embeddings).chunk(2)
        reviewers = torch.tensor([reviewer for reviewer, _ in batch], device=anchors.device)
        same_reviewer = (reviewers[:, None] == reviewers).float()
        target_distribution = same_reviewer / same_reviewer.sum(1, keepdim=True)
        return functional.cross_entropy(_INVERSE_TEMPERATURE * anchors @ positives.T, target_distribution)

    training_examples = sample_anchors(is_training_link)
    if len(boundaries) < _HELD_OUT_SPLIT_COUNT or len(training_examples) < _BATCH_SIZE:
        raise UserError(
            "The pool is too small to fine-tune on: too few people supervised more than one work."
        )
    task = training_loop.TrainingTask(
        name="encoder",
        loss_function=compute_loss,
        training_examples=training_examples,
        validation_examples=sample_anchors(np.isin(index.link_documents, validation_documents)),
        optimizer_factory=partial(torch.optim.AdamW, lr=_LEARNING_RATE),
        epoch_count=_EPOCH_COUNT,
        batch_size=_BATCH_SIZE,
    )
    training_loop.train_model(model, task, context)
