"""Run `allennlp`, and write [start time, end time, peak MB] of its work: timed_allennlp.py TIMING.json COMMAND ..."""

import json
import resource
import sys
import time
from pathlib import Path

from allennlp.commands import evaluate, main, predict
from allennlp.training import GradientDescentTrainer

timing_path, command = Path(sys.argv.pop(1)), sys.argv[1]
timestamps = []


def record_timestamps(owner, name, *, include_start):
    """Patch `owner.name` to record the time when it returns and, if `include_start`, when it is called."""
    original = getattr(owner, name)

    def wrapper(*args, **kwargs):
        if include_start:
            timestamps.append(time.time())
        result = original(*args, **kwargs)
        timestamps.append(time.time())
        return result

    setattr(owner, name, wrapper)


if __name__ == "__main__":
    if command == "train":
        record_timestamps(GradientDescentTrainer, "_train_epoch", include_start=True)
    elif command == "evaluate":
        record_timestamps(evaluate, "load_archive", include_start=False)
        record_timestamps(evaluate, "evaluate_from_archive", include_start=False)
    else:
        record_timestamps(predict, "_get_predictor", include_start=False)
        record_timestamps(predict, "_predict", include_start=False)
    main()
    timing_path.write_text(json.dumps([*timestamps, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024]))
