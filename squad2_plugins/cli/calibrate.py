"""`squad2 calibrate`: fit a model's threshold and confidence to a labelled file."""

import argparse
import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from squad2_plugins.cli.terminal import print_lines, print_to_stderr, print_to_stdout
from squad2_plugins.core.errors import InputError
from squad2_plugins.core.evaluation.calibration import EvaluationSample, compute_metrics, fit_calibration
from squad2_plugins.core.evaluation.mismatched import (
    are_off_topic_pairs,
    describe_mismatched_records,
    make_mismatched_records,
)
from squad2_plugins.core.file_io import compute_checksum
from squad2_plugins.core.formats import read_questions
from squad2_plugins.core.formatting import format_count
from squad2_plugins.core.inference.no_answer import NoAnswerCalibration
from squad2_plugins.core.overwrite import FORCE_HELP, Job
from squad2_plugins.core.paths import DEFAULT_MODEL_NAME
from squad2_plugins.core.process import disable_malloc_trim
from squad2_plugins.runtime.model_directory import NETWORK_FILENAME, Manifest, list_model_files, resolve_model_directory
from squad2_plugins.runtime.model_output import ModelOutput
from squad2_plugins.runtime.reader import Reader

_MIN_RECOMMENDED_QUESTIONS = 200


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "model", metavar="MODEL", help=f"an exported model, or `{DEFAULT_MODEL_NAME}` for the shipped one"
    )
    parser.add_argument("file", metavar="FILE", help="representative labelled questions that MODEL was not trained on")
    parser.add_argument("-o", "--output", required=True, type=Path, metavar="NEW", help="the new model directory")
    parser.add_argument(
        "--precision",
        type=float,
        metavar="P",
        help="answer as often as possible while this share of answers, such as 0.9, match exactly (default: best F1)",
    )
    parser.add_argument(
        "--verifier", metavar="DIR", help="fit the calibration that MODEL uses together with this verifier"
    )
    parser.add_argument("--force", action="store_true", help=FORCE_HELP)


def run(arguments: argparse.Namespace) -> None:
    if arguments.precision is not None and not 0 < arguments.precision <= 1:
        raise InputError(f"--precision must be above 0 and at most 1, such as 0.9, got {arguments.precision:g}")
    model_directory = resolve_model_directory(arguments.model)
    manifest = Manifest.load(model_directory)
    network_paths = [path for path in list_model_files(model_directory) if path.name == NETWORK_FILENAME]
    job = Job("calibrate", " ".join(map(compute_checksum, network_paths)))
    inputs = (model_directory, *([resolve_model_directory(arguments.verifier)] if arguments.verifier else []))
    output = ModelOutput(arguments.output.expanduser(), job, arguments.force, inputs)
    output.check()
    questions = read_questions(arguments.file)
    questions.require_labels("calibration")
    print_lines(questions.summary(), sys.stderr)

    disable_malloc_trim()
    # An explicit threshold suppresses the warning about a model that cannot abstain.
    threshold = None if arguments.verifier else manifest.decision.threshold
    reader = Reader.load(model_directory, arguments.verifier, no_answer_threshold=threshold)
    samples = reader.collect_evaluation_samples(questions.records)
    if not any(sample.best for sample in samples):
        raise InputError(f"{arguments.file}: no question has a candidate answer; every question or context is blank")
    pairs = make_mismatched_records(questions.records)
    mismatched_samples = reader.collect_evaluation_samples(pairs)
    if mismatched_samples:
        print_to_stdout(
            f"Added {format_count(len(mismatched_samples), 'mismatched pair')}, because the file has few or no "
            f"unanswerable questions: {describe_mismatched_records(pairs)}."
        )
    calibration = fit_calibration(samples, arguments.precision, mismatched_samples, are_off_topic_pairs(pairs))
    if arguments.verifier:
        output.write_copy(model_directory, replace(manifest, two_stage_decision=calibration))
    else:
        output.write_copy(model_directory, replace(manifest, decision=calibration))

    before, after = (
        _format_metrics(samples, mismatched_samples, column) for column in (reader.calibration, calibration)
    )
    rows = [("", "before", "after"), *((name, before[name], after[name]) for name in before)]
    print_lines("\n".join("{:<22}{:>8}{:>8}".format(*row) for row in rows), sys.stdout)
    print_to_stdout(
        f"Wrote {output.directory}. These metrics are on the fitted questions; expect lower ones on others."
    )
    for warning in _collect_warnings(samples, calibration):
        print_to_stderr(f"warning: {warning}")


def _format_metrics(
    samples: Sequence[EvaluationSample],
    mismatched_samples: Sequence[EvaluationSample],
    calibration: NoAnswerCalibration,
) -> dict[str, str]:
    metrics = compute_metrics(samples, calibration)
    exact_matches = [sample.answered_metrics.exact for sample in samples if not calibration.should_abstain(sample.best)]
    formatted_metrics = {
        "threshold": f"{calibration.threshold:.3f}",
        "F1": f"{metrics['f1']:.1f}",
        "exact match": f"{metrics['exact']:.1f}",
        "answered": f"{len(exact_matches) / len(samples):.1%}",
        "precision": f"{sum(exact_matches) / len(exact_matches):.1%}" if exact_matches else "-",
        "calibration error": f"{metrics['ece']:.3f}",
    }
    if mismatched_samples:
        false_answer_count = sum(not calibration.should_abstain(sample.best) for sample in mismatched_samples)
        formatted_metrics["mismatched answered"] = f"{false_answer_count / len(mismatched_samples):.1%}"
    return formatted_metrics


def _collect_warnings(samples: Sequence[EvaluationSample], calibration: NoAnswerCalibration) -> Iterator[str]:
    if len(samples) < _MIN_RECOMMENDED_QUESTIONS:
        yield f"a fit to fewer than {_MIN_RECOMMENDED_QUESTIONS} questions is imprecise; this file has {len(samples)}"
    if all(calibration.should_abstain(sample.best) for sample in samples):
        yield "the new model abstains on all of these questions, because that scores best on this file"
