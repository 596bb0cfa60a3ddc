"""F1 on a fifth of a file's contexts, before and after `finetune.jsonnet` on the rest: fine_tuning.py FILE

The held-out questions also select the epoch and fit the threshold.
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from squad2_plugins import Reader
from squad2_plugins.core.evaluation.calibration import compute_metrics
from squad2_plugins.core.formats import read_questions
from squad2_plugins.core.formats.splitting import HoldoutSplit
from squad2_plugins.core.paths import PRETRAINED_DIRECTORY
from squad2_plugins.export.archive import export_archive
from squad2_plugins.runtime.model_directory import Manifest

CONFIG_PATH = Path(__file__).parent.parent / "training_configs/finetune.jsonnet"

data_path = sys.argv[1]
held_out_records = HoldoutSplit(data_path, held_out=True).select_records(read_questions(data_path).records)
with tempfile.TemporaryDirectory() as work_directory:
    run_directory, exported_directory = Path(work_directory, "run"), Path(work_directory, "model")
    options = ["--include-package", "squad2_plugins", "-o", json.dumps({"train_data_path": data_path})]
    command = [sys.executable, "-m", "allennlp", "train", CONFIG_PATH, "-s", run_directory, *options]
    start_time = time.perf_counter()
    subprocess.run(command, stdout=sys.stderr, check=True)
    print(f"{(time.perf_counter() - start_time) / 60:.1f} minutes; {len(held_out_records)} questions held out")
    export_archive(run_directory / "model.tar.gz", exported_directory)
    for label, model_directory in (("before", PRETRAINED_DIRECTORY), ("after", exported_directory)):
        manifest = Manifest.load(model_directory)
        samples = Reader.load(model_directory).collect_evaluation_samples(held_out_records)
        metrics = compute_metrics(samples, manifest.decision)
        print(
            f"{label}: F1 {metrics['f1']:.1f}, {metrics['span_f1']:.1f} with abstention off; "
            f"threshold {manifest.decision.threshold:.2f}, max_answer_length {manifest.max_answer_length}"
        )
