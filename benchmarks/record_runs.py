"""Record finished `squad2 ablate` runs: python benchmarks/record_runs.py ABLATE_DIRECTORY DEV_FILE --commit COMMIT

Each config's metrics go into results/full.json. Each run's per-question scores go into results/full/CONFIG-SEED.csv.gz,
one row per question in the order of DEV_FILE. The answer is stored as offsets, so the file has none of SQuAD's text.
"""

import argparse
import csv
import gzip
import io
import json
from pathlib import Path

from squad2_plugins.core.evaluation.metrics import compute_answer_metrics
from squad2_plugins.core.formats import read_questions
from squad2_plugins.core.records import Record

RESULTS_DIRECTORY = Path(__file__).parent / "results"


def format_question_scores(predictions_path: Path, records: list[Record]) -> str:
    predictions = {line["id"]: line for line in map(json.loads, predictions_path.read_bytes().splitlines())}
    output = io.StringIO()
    writer = csv.writer(output, lineterminator="\n")
    writer.writerow(["exact", "f1", "start", "end", "no_answer_probability"])
    for record in records:
        prediction = predictions[record.id]
        metrics = compute_answer_metrics(prediction["answer"], [gold.text for gold in record.golds])
        offsets, probability = (prediction["start"], prediction["end"]), prediction["no_answer_probability"]
        writer.writerow([int(metrics.exact), f"{metrics.f1:.4g}", *offsets, f"{probability:.3f}"])
    return output.getvalue()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("ablate_directory", type=Path)
    parser.add_argument("dev_file", type=Path)
    parser.add_argument("--commit", required=True, help="the commit that trained the runs")
    arguments = parser.parse_args()
    records = read_questions(arguments.dev_file).records
    results_path = RESULTS_DIRECTORY / "full.json"
    results = json.loads(results_path.read_bytes())
    (RESULTS_DIRECTORY / "full").mkdir(exist_ok=True)
    for config, metrics in json.loads((arguments.ablate_directory / "results.json").read_bytes()).items():
        results[config] = metrics | {"commit": arguments.commit}
    for path in arguments.ablate_directory.glob("runs/*/predictions.jsonl"):
        content = gzip.compress(format_question_scores(path, records).encode(), mtime=0)
        (RESULTS_DIRECTORY / "full" / f"{path.parent.name}.csv.gz").write_bytes(content)
    results_path.write_text(json.dumps(dict(sorted(results.items())), indent=2) + "\n")


if __name__ == "__main__":
    main()
