"""Implement the library pipelines that the product is timed against, each in its conventional form."""

import json
import re
from collections import defaultdict

import ml_core  # noqa: F401 (disables telemetry before the libraries load)

# isort: split
import bm25s
import numpy as np
import Stemmer
import torch
from rank_bm25 import BM25Okapi
from sentence_transformers import SentenceTransformer
from transformers import AutoModel, AutoTokenizer

from ml_core.ranking.encoding.encoder import MAX_PASSAGE_TOKENS, MAX_QUERY_TOKENS

MINILM_REPOSITORY = "sentence-transformers/all-MiniLM-L6-v2"
MINILM_DIMENSION = 384
BERT_REPOSITORY = "google-bert/bert-base-uncased"
LSTM_HIDDEN_SIZE = 448
SPECIAL_TOKEN_COUNT = 2
CANDIDATE_COUNT = 50
RESULT_COUNT = 10

# Reads a query from stdin and prints ten indices. Its argument is `write_script_inputs`' directory.
COLD_START_SCRIPT = f"""
import json, sys
import numpy as np, torch
from rank_bm25 import BM25Okapi
from transformers import AutoModel, AutoTokenizer
text = sys.stdin.read()
profiles, vectors = json.load(open(sys.argv[1] + "/profiles.json")), np.load(sys.argv[1] + "/vectors.npy")
tokenizer = AutoTokenizer.from_pretrained("{MINILM_REPOSITORY}", local_files_only=True)
model = AutoModel.from_pretrained("{MINILM_REPOSITORY}", local_files_only=True)
candidates = np.argsort(-BM25Okapi(profiles).get_scores(text.lower().split()))[:{CANDIDATE_COUNT}]
with torch.no_grad():
    vector = model(**tokenizer(text, truncation=True, return_tensors="pt"))[0][0].mean(0).numpy()
print(candidates[np.argsort(-vectors[candidates] @ vector)][:{RESULT_COUNT}])
"""


def tokenize_profiles(workspace):
    """Return the words of each person's profile and work titles: the documents that Penz ranks."""
    words_by_key = defaultdict(list)
    for key, reviewer in workspace.store.get_reviewers().items():
        words_by_key[key] += reviewer.person.profile.lower().split()
    for pool_work in workspace.store.iter_works():
        for key, _ in pool_work.people:
            words_by_key[key] += pool_work.work.title.lower().split()
    return [words or [""] for words in words_by_key.values()]


def write_script_inputs(profiles, output_directory):
    (output_directory / "profiles.json").write_text(json.dumps(profiles), encoding="utf-8")
    np.save(output_directory / "vectors.npy", np.ones((len(profiles), MINILM_DIMENSION), np.float32))


def load_sentence_transformer(backend="torch"):
    return SentenceTransformer(MINILM_REPOSITORY, device="cpu", backend=backend)


def split_product_passages(encoder, text, max_tokens=None):
    """Return the passages that `encoder` would encode, as strings."""
    return [
        encoder.tokenizer.decode(tokens.tolist()) for tokens in encoder.tokenize_passages(text, max_tokens)
    ]


def split_full_passages(encoder, text):
    """Return all of `text`, with its stop words, in passages of the product's maximum length."""
    tokens = encoder.tokenizer.encode(text, add_special_tokens=False).ids
    length = MAX_PASSAGE_TOKENS - SPECIAL_TOKEN_COUNT
    return [
        encoder.tokenizer.decode(tokens[start : start + length]) for start in range(0, len(tokens), length)
    ]


class PenzPipeline:
    """rank-bm25, then BERT and a siamese LSTM on the candidates. Untrained LSTM weights are as fast."""

    def __init__(self, profiles):
        self._bm25 = BM25Okapi(profiles)
        self._tokenizer = AutoTokenizer.from_pretrained(BERT_REPOSITORY)
        self._bert = AutoModel.from_pretrained(BERT_REPOSITORY)
        self._lstm = torch.nn.LSTM(self._bert.config.hidden_size, LSTM_HIDDEN_SIZE, num_layers=2)
        self._profile_embeddings = torch.randn(self._bm25.corpus_size, LSTM_HIDDEN_SIZE)
        self._stop_words = set(bm25s.stopwords.STOPWORDS_EN_PLUS)

    @torch.inference_mode()
    def rank_reviewers(self, text):
        words = [word for word in text.lower().split() if word not in self._stop_words]
        candidates = np.argsort(-self._bm25.get_scores(words))[:CANDIDATE_COUNT]
        batch = self._tokenizer(
            re.split(r"(?<=\.) ", text), padding=True, truncation=True, return_tensors="pt"
        )
        mask = batch["attention_mask"][..., None]
        sentence_embeddings = (self._bert(**batch).last_hidden_state * mask).sum(1) / mask.sum(1)
        query_embedding = self._lstm(sentence_embeddings)[0][-1]
        similarities = torch.cosine_similarity(self._profile_embeddings[candidates], query_embedding[None])
        return candidates[similarities.argsort(descending=True)[:RESULT_COUNT]]


class HybridPipeline:
    """sentence-transformers on the product's passages, plus bm25s. A person's score is their best work's."""

    def __init__(self, workspace):
        self._encoder, self._index = workspace.encoder, workspace.ranker_manager.get_ranker().index
        self._model, self._stemmer = load_sentence_transformer(), Stemmer.Stemmer("english")
        text_by_key = {
            pool_work.key: f"{pool_work.work.title} {pool_work.work.abstract}"
            for pool_work in workspace.store.iter_works()
        }
        texts = [text_by_key.get(key, "") for key in self._index.work_keys.tolist()]
        self._bm25 = bm25s.BM25()
        self._bm25.index(self._tokenize_texts(texts), show_progress=False)
        self._embeddings = self._index.embeddings[:]
        self._link_offsets = np.flatnonzero(np.diff(self._index.link_reviewers, prepend=-1))

    def _tokenize_texts(self, texts, **options):
        return bm25s.tokenize(
            texts, stopwords="en_plus", stemmer=self._stemmer, show_progress=False, **options
        )

    def rank_reviewers(self, text):
        embedding = self._model.encode(split_product_passages(self._encoder, text, MAX_QUERY_TOKENS)).mean(
            axis=0
        )
        bm25_scores = self._bm25.get_scores(self._tokenize_texts([text], return_ids=False)[0])
        document_scores = self._embeddings @ embedding + bm25_scores / bm25_scores.max()
        reviewer_scores = np.maximum.reduceat(document_scores[self._index.link_documents], self._link_offsets)
        return np.argsort(-reviewer_scores)[:RESULT_COUNT]
