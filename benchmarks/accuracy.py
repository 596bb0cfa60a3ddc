"""Print the model card's metrics: python benchmarks/accuracy.py MODEL_DIRECTORY dev-v2.0.json [OTHER_FILE...]

Each output line is one JSON object. All but `dev, cross-validated` use the model's stored threshold and calibration,
so they are optimistic on any file that those were fitted on. `span_f1` is the F1 on answerable questions with
abstention off, `ece` is the expected calibration error, and `declined` is the fraction of questions not answered.
"""

import argparse
import json
import random
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from squad2_plugins import Reader
from squad2_plugins.core.evaluation.calibration import EvaluationSample, compute_calibration_error, fit_calibration
from squad2_plugins.core.evaluation.metrics import aggregate_metrics
from squad2_plugins.core.evaluation.mismatched import pair_with_other_contexts
from squad2_plugins.core.formats import read_questions
from squad2_plugins.core.inference.no_answer import NoAnswerCalibration
from squad2_plugins.core.process import disable_malloc_trim
from squad2_plugins.core.records import Record

NUM_DISTRACTORS = 19


def transform_questions(records: list[Record], transform: Callable[[str], str]) -> list[Record]:
    return [replace(record, question=transform(record.question)) for record in records]


def add_distractors(records: list[Record], separator: str) -> list[Record]:
    """Insert each context at a random index among `NUM_DISTRACTORS` contexts from other articles."""
    generator = random.Random(0)
    titles = {record.context: record.title for record in records}
    documents = {}
    for context, title in titles.items():
        paragraphs = generator.sample([other for other in titles if titles[other] != title], NUM_DISTRACTORS)
        paragraphs.insert(generator.randrange(NUM_DISTRACTORS + 1), context)
        documents[context] = separator.join(paragraphs)
    return [replace(record, context=documents[record.context]) for record in records]


PERTURBATIONS: dict[str, Callable[[list[Record]], list[Record]]] = {
    "lower-case": partial(transform_questions, transform=str.lower),
    "upper-case": partial(transform_questions, transform=str.upper),
    "no-question-mark": partial(transform_questions, transform=lambda question: question.replace("?", "")),
    "distractors": partial(add_distractors, separator="\n\n"),
    "distractors-without-breaks": partial(add_distractors, separator=" "),
}


def summarize_samples(
    samples: Sequence[EvaluationSample], calibrations: Sequence[NoAnswerCalibration]
) -> dict[str, float]:
    """Return the metrics of `samples`, each under the calibration at its index."""
    pairs = list(zip(samples, calibrations, strict=True))
    results = [sample.get_metrics(calibration) for sample, calibration in pairs]
    scores = [calibration.compute_score(sample.best) for sample, calibration in pairs]
    metrics = aggregate_metrics(results)
    if answerable := [sample.answered_metrics for sample in samples if sample.answered_metrics.answerable]:
        metrics["span_f1"] = aggregate_metrics(answerable)["f1"]
    metrics["ece"] = compute_calibration_error(scores, [result.exact for result in results])
    if answered := [(score, result.exact) for score, result in zip(scores, results, strict=True) if result.answered]:
        metrics["ece_answered"] = compute_calibration_error(*zip(*answered, strict=True))
    return metrics | {"declined": 1 - len(answered) / len(samples)}


def cross_validate(records: list[Record], samples: list[EvaluationSample]) -> dict[str, float]:
    """Split the articles into two folds, and score each with a calibration that is fitted on the other."""
    titles = list(dict.fromkeys(record.title for record in records))
    folds = [titles.index(record.title) % 2 for record in records]
    calibrations = [
        fit_calibration([sample for sample, fold in zip(samples, folds, strict=True) if fold != test_fold])
        for test_fold in (0, 1)
    ]
    return summarize_samples(samples, [calibrations[fold] for fold in folds])


def print_metrics(name: str, metrics: dict[str, float]) -> None:
    print(json.dumps({name: {key: round(value, 4) for key, value in metrics.items()}}), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model", type=Path, help="an exported model")
    parser.add_argument("dev", type=Path, help="a labelled SQuAD file with several articles")
    parser.add_argument("others", type=Path, nargs="*", help="other labelled question files")
    parser.add_argument("--only", nargs="*", choices=PERTURBATIONS, default=list(PERTURBATIONS), help="default: all")
    parser.add_argument("--mismatched", type=int, default=500, metavar="N", help="pairs per file (default: 500)")
    parser.add_argument("--limit", type=int, metavar="N", help="score only N evenly spaced questions of each file")
    arguments = parser.parse_args()
    disable_malloc_trim()
    reader = Reader.load(arguments.model)
    print_metrics("model", {"threshold": reader.threshold})

    def read_records(path: Path) -> list[Record]:
        questions = read_questions(path)
        questions.require_labels("the benchmark")
        step = max(len(questions.records) // arguments.limit, 1) if arguments.limit else 1
        return questions.records[::step][: arguments.limit]

    def evaluate_records(name: str, records: list[Record]) -> list[EvaluationSample]:
        if samples := reader.collect_evaluation_samples(records):
            print_metrics(name, summarize_samples(samples, [reader.calibration] * len(samples)))
        return samples

    dev_records = read_records(arguments.dev)
    print_metrics("dev, cross-validated", cross_validate(dev_records, evaluate_records("dev", dev_records)))
    evaluate_records("dev, mismatched", pair_with_other_contexts(dev_records, arguments.mismatched))
    for path in arguments.others:
        records = read_records(path)
        evaluate_records(path.name, records)
        evaluate_records(f"{path.name}, mismatched", pair_with_other_contexts(records, arguments.mismatched))
    for name in arguments.only:
        evaluate_records(f"dev, {name}", PERTURBATIONS[name](dev_records))


if __name__ == "__main__":
    main()
