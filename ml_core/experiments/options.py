"""Define the kinds of experiment and their options."""

from collections.abc import Mapping
from copy import replace
from enum import StrEnum

from msgspec import Struct, field


class ExperimentKind(StrEnum):
    """The kinds of run."""

    RANKER = "ranker"
    EVALUATION = "evaluation"
    PENZ = "penz"
    READNEXT = "readnext"


class ExperimentOptions(Struct, frozen=True, kw_only=True):
    """The options of a run. A limit of 0 means no limit; `epoch_count` 0 means the model's default."""

    task: ExperimentKind = field(name="task", default=ExperimentKind.RANKER)
    seed: int = field(name="seed", default=0)
    epoch_count: int = field(name="epochs", default=0)
    # Stop training after this many epochs without a lower validation loss.
    early_stopping_epochs: int = field(name="patience", default=5)

    # Retraining. `encoder` is a hub name or directory that replaces the default encoder.
    encoder: str = field(name="encoder", default="")
    fine_tune: bool = field(name="fine_tune", default=False)

    # Evaluation. Works after `cutoff_year` form the test set.
    cutoff_year: int = field(name="until", default=0)
    compare_baselines: bool = field(name="compare", default=False)

    # Studies. An empty `methods` selects all methods of the study.
    methods: tuple[str, ...] = field(name="methods", default=())
    departments: tuple[str, ...] = field(name="departments", default=())
    max_work_count: int = field(name="limit", default=0)
    max_sentence_count: int = field(name="sentences", default=5)
    split_by_time: bool = field(name="by_time", default=False)
    # Maps a model name to a word vector file or a checkpoint directory.
    model_paths: Mapping[str, str] = field(name="sources", default_factory=dict)

    def apply_original_settings(self) -> ExperimentOptions:
        """Return a copy with the settings of Penz's thesis: no early stopping and no sentence limit."""
        return replace(self, early_stopping_epochs=0, max_sentence_count=0)
