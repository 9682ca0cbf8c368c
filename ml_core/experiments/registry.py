"""Register the studies' models. To add a model, write its module and add an entry to `MODELS`."""

import importlib
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

from ml_core.common.errors import UserError
from ml_core.experiments import optional_dependencies
from ml_core.experiments.options import ExperimentKind

SENTENCE_MODELS = ("bert", "gpt2", "xlnet")
WORD_VECTOR_MODELS = ("word2vec", "glove", "fasttext")
RERANK_DEPTHS = (50, 100)
CITATION_STAGE = "citation"


class ModelKind(Enum):
    """The interface that a model's class implements, which determines the methods derived from it."""

    # A `penz.dataset.ProfileRanker`.
    BASELINE = auto()
    # A `DocumentEncoder`, with one method per sentence model. SIAMESE also re-ranks BM25's top results.
    NETWORK = auto()
    SIAMESE = auto()
    # A `DocumentVectorizer`, alone and in both hybrids. PREPARED_LANGUAGE requires a run first.
    LANGUAGE = auto()
    PREPARED_LANGUAGE = auto()


MODELS = {
    "random": (ModelKind.BASELINE, "penz.baselines:RandomRanker"),
    "bm25": (ModelKind.BASELINE, "penz.baselines:Bm25Ranker"),
    "base": (ModelKind.NETWORK, "penz.document_encoder:DocumentEncoder"),
    "lstm": (ModelKind.NETWORK, "penz.many_to_many:ManyToManyLstm"),
    "autoencoder": (ModelKind.NETWORK, "penz.autoencoders:DenseAutoencoder"),
    "lstm-autoencoder": (ModelKind.NETWORK, "penz.autoencoders:LstmAutoencoder"),
    "dual-encoder": (ModelKind.NETWORK, "penz.siamese_networks:DualEncoder"),
    "siamese-angular": (ModelKind.SIAMESE, "penz.siamese_networks:SiameseAngular"),
    "siamese-manhattan": (ModelKind.SIAMESE, "penz.siamese_networks:SiameseManhattan"),
    "tfidf": (ModelKind.LANGUAGE, "readnext.bag_of_words:TfIdfVectorizer"),
    "bm25plus": (ModelKind.LANGUAGE, "readnext.bag_of_words:Bm25PlusVectorizer"),
    "word2vec": (ModelKind.PREPARED_LANGUAGE, "readnext.word_vectors:MeanWordVectorizer"),
    "glove": (ModelKind.PREPARED_LANGUAGE, "readnext.word_vectors:MeanWordVectorizer"),
    "fasttext": (ModelKind.PREPARED_LANGUAGE, "readnext.word_vectors:MeanWordVectorizer"),
    "bert": (ModelKind.PREPARED_LANGUAGE, "readnext.language_recommender:TransformerVectorizer"),
    "scibert": (ModelKind.PREPARED_LANGUAGE, "readnext.language_recommender:TransformerVectorizer"),
    "longformer": (ModelKind.PREPARED_LANGUAGE, "readnext.language_recommender:TransformerVectorizer"),
}


@dataclass(frozen=True, slots=True)
class MethodSpec:
    """One way to use a model. `prerequisite` names the method that a run must have prepared, if any."""

    task: ExperimentKind
    model: str
    prerequisite: str = ""
    sentence_model: str = ""
    rerank_depth: int = 0
    # readnext: the recommenders in order, each `CITATION_STAGE` or the model.
    stages: tuple[str, ...] = ()


def _build_method_specs(model: str, kind: ModelKind) -> dict[str, MethodSpec]:
    if kind == ModelKind.BASELINE:
        return {model: MethodSpec(ExperimentKind.PENZ, model)}
    if kind in (ModelKind.LANGUAGE, ModelKind.PREPARED_LANGUAGE):
        prerequisite = model if kind == ModelKind.PREPARED_LANGUAGE else ""
        stage_orders = ((model,), (CITATION_STAGE, model), (model, CITATION_STAGE))
        return {
            "-".join(stages): MethodSpec(ExperimentKind.READNEXT, model, prerequisite, stages=stages)
            for stages in stage_orders
        }
    return {
        f"{f'rerank{depth}-' if depth else ''}{model}-{sentence_model}": MethodSpec(
            ExperimentKind.PENZ, model, f"{model}-{sentence_model}", sentence_model, depth
        )
        for depth in (0, *(RERANK_DEPTHS if kind == ModelKind.SIAMESE else ()))
        for sentence_model in SENTENCE_MODELS
    }


METHODS = {
    name: spec
    for model, (kind, _) in MODELS.items()
    for name, spec in _build_method_specs(model, kind).items()
}
METHODS[CITATION_STAGE] = MethodSpec(ExperimentKind.READNEXT, "", stages=(CITATION_STAGE,))


def get_method_spec(name: str) -> MethodSpec:
    """Return the specification of method `name`. Raises `UserError` if it is unknown."""
    if name not in METHODS:
        raise UserError("There is no method “{name}”. “train --list” shows them all.", name=name)
    return METHODS[name]


def select_methods(task: ExperimentKind, names: tuple[str, ...]) -> list[str]:
    """Return `names` in registry order, or all methods of `task` if `names` is empty.

    Raises `UserError` if a method does not belong to `task`.
    """
    if any(get_method_spec(name).task != task for name in names):
        raise UserError("The methods of one run have to be from one study.")
    return [name for name, spec in METHODS.items() if name in names or (not names and spec.task == task)]


def import_model_class(model: str) -> Any:
    """Import and return the class of `model`, a key of `MODELS`."""
    kind, import_path = MODELS[model]
    if kind in (ModelKind.NETWORK, ModelKind.SIAMESE):
        optional_dependencies.require_training_dependencies()
    module_name, class_name = import_path.split(":")
    return getattr(importlib.import_module(f"{__package__}.{module_name}"), class_name)
