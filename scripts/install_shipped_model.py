"""Make an archive the shipped model: python scripts/install_shipped_model.py ARCHIVE DEV OTHER_FILE...

It unpacks ARCHIVE into squad2_plugins/pretrained, fits the calibration, exports the model, and pins its answers in
tests/shipped_answers.json. DEV is CS224N dev. The model card describes the fit.
"""

import argparse
import json
import random
import tarfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from allennlp.models import load_archive

import squad2_plugins.plugin  # noqa: F401
from squad2_plugins import Reader
from squad2_plugins.core.evaluation.calibration import (
    EvaluationSample,
    EvaluationSource,
    compute_f1_curve,
    fit_calibration,
)
from squad2_plugins.core.evaluation.mismatched import pair_with_other_contexts
from squad2_plugins.core.formats import read_questions
from squad2_plugins.core.inference.no_answer import NoAnswerCalibration
from squad2_plugins.core.paths import PRETRAINED_DIRECTORY
from squad2_plugins.core.records import Record
from squad2_plugins.export.archive import export_archive

ROOT = Path(__file__).parent.parent
DEV_WEIGHT = 3.0
"""The weight of DEV in the regressions, relative to that of all other files together."""
MAX_DEV_F1_LOSS = 0.9
MAX_QUESTIONS_PER_FILE = 1500
NUM_MISMATCHED_PAIRS = 400
THRESHOLDS = np.arange(0, 1, 0.01).round(2)


def unpack_archive(archive_path: Path) -> None:
    """Store a fine-tuned model as a plain `squad2_reader`, so that `-o` can override every key of the model."""
    with tarfile.open(archive_path) as archive:
        archive.extractall(PRETRAINED_DIRECTORY)
    config_path, architecture_path = PRETRAINED_DIRECTORY / "config.json", PRETRAINED_DIRECTORY / "architecture.json"
    config = json.loads(config_path.read_bytes())
    if architecture_path.exists():
        config["model"] = json.loads(architecture_path.read_bytes())
        config["include_in_archive"].remove(architecture_path.name)
        architecture_path.unlink()
    config_path.write_text(json.dumps(config, indent=4) + "\n")


def fit_shipped_calibration(reader: Reader, dev_path: str, other_paths: list[str]) -> NoAnswerCalibration:
    def collect_samples(records: list[Record], source: EvaluationSource) -> list[EvaluationSample]:
        return [sample._replace(source=source) for sample in reader.collect_evaluation_samples(records)]

    dev_source = EvaluationSource(dev_path, DEV_WEIGHT * len(other_paths))
    dev_samples = collect_samples(read_questions(dev_path).records, dev_source)
    samples, mismatched_samples = list(dev_samples), []
    for path in other_paths:
        records = [record for record in read_questions(path).records if record.golds is not None]
        indices = random.Random(0).sample(range(len(records)), len(records))[:MAX_QUESTIONS_PER_FILE]
        records, source = [records[index] for index in sorted(indices)], EvaluationSource(path)
        samples += collect_samples(records, source)
        mismatched_samples += collect_samples(pair_with_other_contexts(records, NUM_MISMATCHED_PAIRS), source)
    calibration = fit_calibration(samples, mismatched_samples=mismatched_samples)
    thresholds, dev_f1 = np.array(compute_f1_curve(dev_samples, calibration)).T
    dev_f1 = dev_f1[thresholds.searchsorted(THRESHOLDS, side="right") - 1]
    return replace(calibration, threshold=float(THRESHOLDS[dev_f1 >= dev_f1.max() - MAX_DEV_F1_LOSS].max()))


def write_pinned_answers(reader: Reader) -> None:
    records = read_questions(ROOT / "fixtures/sample/dev-v2.0.json").records[::6]
    lines = [
        f"  {json.dumps(answer.id)}: "
        + json.dumps([answer.answer, answer.candidates[0].answer, round(answer.no_answer_probability, 4)])
        for answer in reader.answer_records(records)
    ]
    (ROOT / "tests/shipped_answers.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("archive", type=Path)
    parser.add_argument("dev")
    parser.add_argument("others", nargs="+")
    arguments = parser.parse_args()
    unpack_archive(arguments.archive)
    export_archive(PRETRAINED_DIRECTORY, PRETRAINED_DIRECTORY, force=True)
    calibration = fit_shipped_calibration(Reader.load(), arguments.dev, arguments.others)
    print(calibration)
    model = load_archive(PRETRAINED_DIRECTORY).model
    model.store_calibration(calibration)
    torch.save(model.state_dict(), PRETRAINED_DIRECTORY / "weights.th")
    export_archive(PRETRAINED_DIRECTORY, PRETRAINED_DIRECTORY, force=True)
    write_pinned_answers(Reader.load())


if __name__ == "__main__":
    main()
