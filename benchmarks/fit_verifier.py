"""Print the constants of core/inference/verifier.py that depend on the shipped model.

    python benchmarks/fit_verifier.py dev-v2.0.json squadshifts-new-wiki.json --samples 2000 500 \\
        --transformers tinyroberta roberta-base

The questions are from the articles that two_stages.py does not report on. It prints the weights of the combined
no-answer decision, the pair's calibration, and for each setting of the gates the F1 and the verified fraction by file.
"""

import argparse
import math
from itertools import product
from pathlib import Path
from statistics import fmean
from typing import NamedTuple
from unittest.mock import patch

from sklearn.linear_model import LogisticRegression
from tabulate import tabulate
from two_stages import sample_records

from squad2_plugins import Reader
from squad2_plugins.core.evaluation.calibration import EvaluationSample, fit_calibration
from squad2_plugins.core.inference import verifier
from squad2_plugins.core.inference.decoding import ScoredSpan
from squad2_plugins.core.records import Record

GATES = {
    "_ACCEPT_EXPECTED_OVERLAP": (0.6, 0.7, 0.8),
    "_ACCEPT_LOG_ODDS": (1.5, 2.0, 2.5),
    "_REJECT_LOG_ODDS": (-1.5, -2.0, -3.0),
}


class Question(NamedTuple):
    path: Path
    record: Record
    proposed: list[ScoredSpan]
    verified: list[ScoredSpan]

    def build_sample(self, is_verified: bool) -> EvaluationSample:
        spans = verifier.fuse_spans(self.proposed, self.verified) if is_verified else self.proposed
        return EvaluationSample.from_spans(self.record, spans)


def collect_questions(path: Path, transformer_directory: Path, sample_size: int) -> list[Question]:
    """Return both models' spans for each sampled question, with the gates open."""
    records = sample_records(path, sample_size, for_fitting=True)
    reader = Reader.load(verifier=transformer_directory, top_k=verifier.CANDIDATE_COUNT)
    with patch.multiple(
        verifier,
        needs_verification=lambda spans, _: bool(spans),
        fuse_spans=lambda proposed, verified, _: [(proposed, verified)],
    ):
        results = list(reader._iter_spans(records, reader._inference_config))
    return [Question(path, record, *spans[0]) for record, spans in results if len(spans) == 1]


def fit_answerable_weights(questions: list[Question]) -> tuple[float, ...]:
    features = [
        (math.asinh(question.verified[0].answerable_log_odds / 2), question.proposed[0].answerable_log_odds)
        for question in questions
    ]
    regression = LogisticRegression().fit(features, [bool(question.record.golds) for question in questions])
    return tuple(round(float(weight), 2) for weight in (*regression.coef_[0], *regression.intercept_))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("files", nargs="+", type=Path, metavar="FILE", help="SQuAD files with titles")
    parser.add_argument("--transformers", nargs="+", required=True, type=Path, metavar="DIR", help="exported models")
    parser.add_argument("--samples", nargs="+", required=True, type=int, metavar="N", help="questions of each file")
    arguments = parser.parse_args()
    questions = [
        question
        for path, sample_size in zip(arguments.files, arguments.samples, strict=True)
        for directory in arguments.transformers
        for question in collect_questions(path, directory, sample_size)
    ]
    verifier._ANSWERABLE_WEIGHTS = fit_answerable_weights(questions)
    samples = [{flag: question.build_sample(flag) for flag in (False, True)} for question in questions]
    calibration = fit_calibration([pair[True] for pair in samples])
    print(f"_ANSWERABLE_WEIGHTS = {verifier._ANSWERABLE_WEIGHTS}\nTWO_STAGE_CALIBRATION = {calibration}")

    rows = []
    for values in [*product(*GATES.values()), (math.inf, math.inf, -math.inf)]:
        results: dict[Path, list[tuple[float, bool]]] = {path: [] for path in arguments.files}
        with patch.multiple(verifier, **dict(zip(GATES, values, strict=True))):
            for question, pair in zip(questions, samples, strict=True):
                is_verified = verifier.needs_verification(question.proposed, calibration)
                results[question.path].append((pair[is_verified].get_metrics(calibration).f1, is_verified))
        means = [100 * fmean(column) for result in results.values() for column in zip(*result, strict=True)]
        rows.append([*values, *means])
    headers = [*GATES, *(f"{path.stem}: {name}" for path in arguments.files for name in ("F1", "% verified"))]
    print(tabulate(rows, headers, tablefmt="github", floatfmt=".1f"))


if __name__ == "__main__":
    main()
