"""Define the commands of developer mode: `train` and `evaluate`."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from ml_core.cli.output import pass_workspace, print_json, print_to_stderr, show_progress_bar
from ml_core.common.errors import UserError
from ml_core.common.messages import Message
from ml_core.common.serialization import get_values_by_key, replace_by_key
from ml_core.experiments import methods, registry, runner, runs
from ml_core.experiments.context import ExperimentContext
from ml_core.experiments.embeddings import MODEL_CHECKPOINTS
from ml_core.experiments.options import ExperimentKind, ExperimentOptions
from ml_core.experiments.report import ExperimentReport, format_markdown, list_plot_names
from ml_core.experiments.retraining_notice import get_retraining_notice
from ml_core.services.workspace import Workspace

_NON_NEGATIVE_INTEGER = click.IntRange(min=0)
_MODEL_NAMES = (*MODEL_CHECKPOINTS, *registry.WORD_VECTOR_MODELS)
_COMMON_OPTIONS = (
    click.option("--method", "methods", multiple=True, metavar="NAME", help="A method of the studies."),
    click.option("--seed", type=_NON_NEGATIVE_INTEGER, default=0, show_default=True),
    click.option(
        "--epochs", type=_NON_NEGATIVE_INTEGER, default=0, help="At most so many.  [default: the model's own]"
    ),
    click.option(
        "--patience",
        type=_NON_NEGATIVE_INTEGER,
        default=5,
        show_default=True,
        help="Epochs without gain; 0: all.",
    ),
    click.option(
        "--sentences",
        type=_NON_NEGATIVE_INTEGER,
        default=5,
        show_default=True,
        help="Of each abstract; 0: all.",
    ),
    click.option(
        "--full",
        "use_original_settings",
        is_flag=True,
        help="Penz's own settings: 50 epochs on all sentences.",
    ),
    click.option("--department", "departments", multiple=True, metavar="NAME", help="Only its works."),
    click.option("--limit", type=_NON_NEGATIVE_INTEGER, default=0, help="Only so many works."),
    click.option("--by-time", is_flag=True, help="Split a study by time, not at random."),
    click.option(
        "--source", "sources", multiple=True, metavar="MODEL=PATH", help="Word vectors or a checkpoint."
    ),
    click.option(
        "--plots",
        "plot_directory",
        type=click.Path(file_okay=False, path_type=Path),
        help="Save the plots here.",
    ),
    click.option("--plot-format", type=click.Choice(["png", "svg"]), default="png", show_default=True),
    click.option(
        "--format", "output_format", type=click.Choice(["table", "json"]), default="table", show_default=True
    ),
)


def _add_common_options(command: Callable[..., None]) -> Callable[..., None]:
    for option in reversed(_COMMON_OPTIONS):
        command = option(command)
    return command


def _build_options(
    task: ExperimentKind, use_original_settings: bool, sources: tuple[str, ...], **option_values: Any
) -> ExperimentOptions:
    """Return validated options from `option_values`, which uses the serialisation keys as names."""
    model_paths = {}
    for model, _, path in (source.partition("=") for source in sources):
        if model not in _MODEL_NAMES or not path:
            raise UserError(
                "Write a source as MODEL=PATH, with one of: {models}.", models=", ".join(_MODEL_NAMES)
            )
        model_paths[model] = str(Path(path).expanduser().resolve(strict=True))
    if option_values["methods"] and task in (ExperimentKind.RANKER, ExperimentKind.EVALUATION):
        task = registry.get_method_spec(option_values["methods"][0]).task
    registry.select_methods(task, option_values["methods"])
    options = replace_by_key(ExperimentOptions(task=task, model_paths=model_paths), option_values)
    _reject_inapplicable_options(options)
    return options.apply_original_settings() if use_original_settings else options


def _reject_inapplicable_options(options: ExperimentOptions) -> None:
    """Raise `UserError` for an option that `options.task` would silently ignore."""
    if options.task in (ExperimentKind.PENZ, ExperimentKind.READNEXT):
        inapplicable = {
            "--encoder": options.encoder,
            "--fine-tune": options.fine_tune,
            "--until": options.cutoff_year,
            "--compare": options.compare_baselines,
        }
    else:
        inapplicable = {"--department": bool(options.departments), "--source": bool(options.model_paths)}
        inapplicable |= {"--limit": options.max_work_count and not options.fine_tune}
        inapplicable |= {"--epochs": options.epoch_count and not options.fine_tune}
    for name in filter(inapplicable.get, inapplicable):
        raise UserError("The option {option} does not apply to this run.", option=name)


def _print_report(
    report: ExperimentReport, run_name: str, output_format: str, plot_directory: Path | None, plot_format: str
) -> None:
    if output_format == "json":
        skip_reasons = {
            method: str(Message.from_json(reason)) for method, reason in report.skipped_methods.items()
        }
        other_fields = {
            key: value for key, value in get_values_by_key(report).items() if key not in ("figures", "curves")
        }
        print_json(report.metrics | {"run": run_name} | other_fields | {"not_run": skip_reasons})
    else:
        summary = ", ".join(
            f"{metric_name} {round(value, 3)}" for metric_name, value in report.metrics.items()
        )
        click.echo(f"{format_markdown(report)}\n\n{summary}".strip())
    if plot_directory:
        from ml_core.experiments.plots import save_plot

        plot_directory.mkdir(parents=True, exist_ok=True)
        for plot in list_plot_names(report):
            save_plot(plot_directory / f"{plot}.{plot_format}", report, plot)


def _run_with_progress_bar(workspace: Workspace, options: ExperimentOptions) -> runs.ExperimentRun:
    def print_validation_loss(plot: str, curve: str, step: float, loss: float) -> None:
        if curve == "validation":
            print_to_stderr(f"{plot}: epoch {step}, validation loss {loss:.4f}")

    with show_progress_bar() as progress:
        return runner.run_experiment_in_subprocess(workspace, options, progress, print_validation_loss).result


def _print_methods_and_runs(workspace: Workspace) -> None:
    available_methods = methods.list_available_methods(workspace)
    active_run_name = runs.get_active_run_name(workspace)
    for name, method in registry.METHODS.items():
        click.echo(f"{name:36} {method.task:9} {'ready' if name in available_methods else 'needs a run'}")
    for run in runs.list_runs(workspace):
        summary = "".join(f"{name} {value:.3f}" for name, value in list(run.report.metrics.items())[:1])
        active_marker = "  in use" if run.name == active_run_name else ""
        click.echo(f"{run.name:36} {run.started_at:%Y-%m-%d %H:%M}  {summary}{active_marker}")


def _load_active_ranker(workspace: Workspace) -> None:
    """Refresh the index for the active ranker, and print its name."""
    with show_progress_bar() as progress:
        workspace.refresh_index(progress)
    active_run_name = runs.get_active_run_name(workspace)
    print_to_stderr(
        f"The ranker in use is now {active_run_name}."
        if active_run_name
        else "The product's own ranker is in use."
    )


@click.command()
@click.option("--encoder", default="", metavar="NAME", help="Another encoder, by hub name or folder.")
@click.option("--fine-tune", is_flag=True, help="Train the encoder too.")
@click.option("--force", is_flag=True, help="Put the result to use even if it does not win.")
@click.option("--use", "run_to_activate", metavar="RUN", help="Put an earlier run to use.")
@click.option("--back", "restore_previous", is_flag=True, help="Return to the ranker that was in use before.")
@click.option("--list", "show_list", is_flag=True, help="List the methods and the runs.")
@_add_common_options
@pass_workspace
def train(
    workspace: Workspace,
    force: bool,
    run_to_activate: str | None,
    restore_previous: bool,
    show_list: bool,
    output_format: str,
    plot_directory: Path | None,
    plot_format: str,
    **option_values: Any,
) -> None:
    """Retrain the ranker on this pool, or with --method train a model of the studies."""
    if show_list:
        _print_methods_and_runs(workspace)
    elif run_to_activate:
        runs.activate_run(workspace, runs.get_run(workspace, run_to_activate))
        _load_active_ranker(workspace)
    elif restore_previous:
        runs.restore_previous_ranker(workspace)
        _load_active_ranker(workspace)
    else:
        options = _build_options(ExperimentKind.RANKER, **option_values)
        if notice := get_retraining_notice(options, runs.get_active_run_name(workspace)):
            print_to_stderr(str(notice))
        run = _run_with_progress_bar(workspace, options)
        _print_report(run.report, run.name, output_format, plot_directory, plot_format)
        if run.options.task != ExperimentKind.RANKER:
            print_to_stderr(f"Saved as {run.name}.")
        elif run.report.is_improvement or force:
            runs.activate_run(workspace, run)
            _load_active_ranker(workspace)
        else:
            print_to_stderr(
                f"It did not beat the ranker in use, which stays. To insist: train --use {run.name}"
            )


@click.command()
@click.option(
    "--until",
    type=_NON_NEGATIVE_INTEGER,
    default=0,
    metavar="YEAR",
    help="Ask for the works after this year.",
)
@click.option("--compare", is_flag=True, help="Add the baselines, paired intervals and an ablation.")
@click.option(
    "--study",
    type=click.Choice([ExperimentKind.PENZ.value, ExperimentKind.READNEXT.value]),
    help="Run a whole study.",
)
@click.option("--run", "run_name", metavar="RUN", help="Show an earlier run again.")
@_add_common_options
@pass_workspace
def evaluate(
    workspace: Workspace,
    study: str | None,
    run_name: str | None,
    output_format: str,
    plot_directory: Path | None,
    plot_format: str,
    **option_values: Any,
) -> None:
    """Score the ranker in use on the pool's newest theses, or run a published study on the pool."""
    options = _build_options(ExperimentKind(study or ExperimentKind.EVALUATION), **option_values)
    if run_name or options.task != ExperimentKind.EVALUATION:
        run = runs.get_run(workspace, run_name) if run_name else _run_with_progress_bar(workspace, options)
        _print_report(run.report, run.name, output_format, plot_directory, plot_format)
        return
    with show_progress_bar() as progress:
        context = ExperimentContext(workspace, options, workspace.data_directory, progress)
        runner.run_experiment(context)
    _print_report(
        context.report, runs.get_active_run_name(workspace), output_format, plot_directory, plot_format
    )
