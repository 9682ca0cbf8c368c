"""Distil the default encoder from the works of the given data directories. It replaces resources/encoder.

python -m build_scripts.distillation DATA... [--steps N] [--neurons N] [--resume]

It needs the `train` extra.
"""

from itertools import islice
from pathlib import Path

import click

from ml_core.ranking.encoding import model_download
from ml_core.ranking.encoding.encoder import SentenceEncoder
from ml_core.ranking.encoding.student_model import STUDENT_DIRECTORY, WEIGHTS_FILE, StudentModel

# isort: split
import torch
from safetensors.torch import load_file
from torch import Tensor

from build_scripts.distillation import calibration, corpus, export, pruning, training
from ml_core.experiments import pretrained_models
from ml_core.ranking.encoding.student_network import StudentNetwork, load_student_network

PRUNING_BATCH_COUNT = 32
CALIBRATION_TEXT_COUNT = 3000
REPORT_INTERVAL = 100


def load_student(device: torch.device) -> StudentNetwork:
    """Return the student in resources/encoder."""
    return load_student_network(load_file(STUDENT_DIRECTORY / WEIGHTS_FILE)).to(device)


@click.command(help=__doc__)
@click.argument("data_directories", nargs=-1, required=True, type=Path)
@click.option("--steps", "step_count", default=1800, show_default=True)
@click.option("--neurons", "neuron_count", default=1280, show_default=True, help="Of a feed-forward block.")
@click.option("--resume", "should_resume", is_flag=True, help="Start from the student in resources/encoder.")
@click.option("--batch-tokens", "batch_token_count", default=768, show_default=True)
@click.option("--learning-rate", default=4e-4, show_default=True)
def main(
    data_directories: tuple[Path, ...],
    step_count: int,
    neuron_count: int,
    should_resume: bool,
    batch_token_count: int,
    learning_rate: float,
) -> None:
    """Prune, train, calibrate and export the student."""
    # A resumed run must not repeat the batches of the previous one.
    torch.manual_seed(neuron_count if should_resume else 0)
    teacher_directory = model_download.download_model_files(
        file_names=(*model_download.CPU_MODEL_FILES, *model_download.TORCH_MODEL_FILES)
    )
    _, teacher = pretrained_models.load_pretrained_model(str(teacher_directory))
    teacher.to(pretrained_models.get_torch_device()).eval().requires_grad_(False)
    # The student gets the quantised embeddings at run time, so it learns with them.
    word_embeddings = teacher.embeddings.word_embeddings.weight
    word_embeddings.copy_(torch.from_numpy(StudentModel(teacher_directory).get_word_embeddings()))
    texts, teacher_encoder = corpus.load_texts(data_directories), SentenceEncoder(teacher_directory)
    streams = corpus.build_token_streams(texts, teacher_encoder)
    batches = training.iter_batches(streams, word_embeddings, batch_token_count)
    student = load_student(teacher.device) if should_resume else training.initialize_student(teacher)
    pruning.prune_student(student, teacher, list(islice(batches, PRUNING_BATCH_COUNT)), neuron_count)
    cosines: list[Tensor] = []

    def report_step(step: int, cosine: Tensor) -> None:
        cosines.append(cosine)
        if step % REPORT_INTERVAL == 0:
            print(f"Step {step}: mean cosine {torch.stack(cosines).mean():.4f}", flush=True)
            cosines.clear()

    training.train_student(student, teacher, batches, step_count, learning_rate, report_step)
    export.export_student(student, STUDENT_DIRECTORY)
    embeddings, expected_embeddings = (
        torch.from_numpy(encoder.encode_documents(texts[:CALIBRATION_TEXT_COUNT]))
        for encoder in (SentenceEncoder(), teacher_encoder)
    )
    # These embeddings are those of the rounded weights.
    student = load_student(teacher.device)
    samples = [word_embeddings[tokens] for tokens in islice(batches, PRUNING_BATCH_COUNT)]
    calibration.calibrate_student(student, embeddings, expected_embeddings, samples)
    export.export_student(student, STUDENT_DIRECTORY)


if __name__ == "__main__":
    main()
