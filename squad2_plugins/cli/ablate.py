"""`squad2 ablate`: train and compare several configs under one budget."""

import argparse
import json
import sys
from pathlib import Path

from squad2_plugins.ablation.results import write_results
from squad2_plugins.ablation.runs import (
    RUNS_DIRECTORY_NAME,
    BaseRun,
    EnsembleRun,
    Run,
    check_output_directory,
    group_by_config,
)
from squad2_plugins.ablation.scheduling import count_gpus, execute_runs
from squad2_plugins.cli.terminal import print_lines, print_to_stderr
from squad2_plugins.core.dependencies import require_allennlp
from squad2_plugins.core.errors import InputError


def _parse_positive_integer(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"must be a positive integer, got {text!r}")
    return int(text)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("configs", metavar="CONFIG", type=Path, nargs="+", help="the first is the baseline")
    parser.add_argument("-o", "--output", metavar="DIR", type=Path, required=True, help="repeat the command to resume")
    budget = parser.add_mutually_exclusive_group()
    budget.add_argument("--epochs", type=_parse_positive_integer, help="default: each config's num_epochs")
    budget.add_argument("--questions", type=_parse_positive_integer, help="train one epoch of this many questions")
    parser.add_argument(
        "--seeds", type=int, nargs="+", default=[1], metavar="SEED", help="several seeds are also scored as an ensemble"
    )
    parser.add_argument(
        "--jobs", type=_parse_positive_integer, help="concurrent runs (default: one per GPU, or else one per core)"
    )
    parser.add_argument("--overrides", type=json.loads, default={}, metavar="JSON", help="passed to allennlp train")
    parser.add_argument(
        "--force",
        action="store_true",
        help="write into a directory that has other files, and retrain runs whose config or budget has changed",
    )


def _plan_runs(arguments: argparse.Namespace) -> list[Run]:
    config_paths: list[Path] = arguments.configs
    if missing_paths := [str(path) for path in config_paths if not path.is_file()]:
        raise InputError(f"config file not found: {', '.join(missing_paths)}")
    if len({path.stem for path in config_paths}) < len(config_paths):
        raise InputError("config file names must be distinct, because they identify the results")
    if not isinstance(arguments.overrides, dict):
        raise InputError(f"--overrides must be a JSON object, got {json.dumps(arguments.overrides)}")
    overrides = dict(arguments.overrides)
    if arguments.questions:
        overrides |= {"trainer.num_epochs": 1, "data_loader.questions_per_epoch": arguments.questions}
    elif arguments.epochs:
        overrides |= {"trainer.num_epochs": arguments.epochs}
    seeds = dict.fromkeys(arguments.seeds)
    return [Run(path, seed, overrides, arguments.output) for seed in seeds for path in config_paths]


def _print_status(completed_run: BaseRun, succeeded: bool) -> None:
    status = "done" if succeeded else f"FAILED, see {completed_run.directory / 'log.txt'}"
    print_to_stderr(f"{completed_run.directory.name}: {status}")


def run(arguments: argparse.Namespace) -> int:
    require_allennlp()
    output_directory, runs = arguments.output, _plan_runs(arguments)
    check_output_directory(output_directory, arguments.force)
    for planned_run in runs:
        planned_run.record_settings(arguments.force)

    def list_finished_runs() -> list[Run]:
        return [planned_run for planned_run in runs if planned_run.is_finished]

    num_gpus = count_gpus()
    pending_runs = [planned_run for planned_run in runs if not planned_run.is_finished]
    log_directory = output_directory / RUNS_DIRECTORY_NAME
    print_to_stderr(f"{len(pending_runs)} of {len(runs)} runs to do; logs are under {log_directory}")
    for completed_run, succeeded in execute_runs(pending_runs, arguments.jobs, num_gpus):
        _print_status(completed_run, succeeded)
        if succeeded:
            write_results(list_finished_runs(), output_directory)

    finished_runs = list_finished_runs()
    ensembles = [EnsembleRun(members) for members in group_by_config(finished_runs).values() if len(members) > 1]
    pending_ensembles = [ensemble for ensemble in ensembles if not ensemble.is_finished]
    for completed_ensemble, succeeded in execute_runs(pending_ensembles, arguments.jobs, num_gpus):
        _print_status(completed_ensemble, succeeded)
    if finished_runs:
        print_lines(write_results(finished_runs, output_directory), sys.stdout)
    return int(not all(planned_run.is_finished for planned_run in [*runs, *ensembles]))
