"""Distributed training with two ranks on loopback, in subprocesses."""

import json
import os
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, suppress

import psutil
import pytest

from tests.cases import ROOT


@pytest.fixture
def start_training(tmp_path):
    """Start `allennlp train`. Its process group is killed when the test ends."""

    def kill_process_group(process):
        with suppress(ProcessLookupError):
            os.killpg(process.pid, 9)
        process.wait()

    def start_training(params, run_directory, *options):
        params.to_file(config := tmp_path / "config.json")
        command = [sys.executable, "-m", "allennlp", "train", config, "-s", run_directory, *options]
        process = subprocess.Popen(command, cwd=ROOT, env=os.environ | {"OMP_NUM_THREADS": "1"}, start_new_session=True)
        stack.callback(kill_process_group, process)
        return process

    with ExitStack() as stack:
        yield start_training


def assert_validation_matches_single_process(run_directory, allennlp, dev_path):
    allennlp("evaluate", run_directory / "model.tar.gz", dev_path, "--output-file", run_directory / "single.json")
    actual, expected = (json.loads((run_directory / name).read_bytes()) for name in ("metrics.json", "single.json"))
    assert expected["total"] == 24
    for key in ("total", "f1", "span_f1", "best_f1", "best_f1_thresh"):
        assert actual[f"best_validation_{key}"] == pytest.approx(expected[key], abs=1e-4)


def test_killed_rank_fails_run_and_recover_completes_it(start_training, tiny_config, tiny_data, allennlp, tmp_path):
    overrides = {"validation_data_loader": {"batch_size": 7}, "trainer": {"num_epochs": 30, "cuda_device": None}}
    params, run_directory = (
        tiny_config("drc_char", distributed={"cuda_devices": [-1, -1]}, **overrides),
        tmp_path / "run[1]",
    )
    process = start_training(params, run_directory)
    while not (run_directory / "metrics_epoch_2.json").exists():
        assert process.poll() is None
        time.sleep(0.02)
    ranks = [child for child in psutil.Process(process.pid).children() if "spawn_main" in " ".join(child.cmdline())]
    assert len(ranks) == 2
    ranks[1].kill()
    assert process.wait(120) != 0 and not (run_directory / "metrics_epoch_29.json").exists()
    first_epoch_mtime = (run_directory / "metrics_epoch_0.json").stat().st_mtime_ns

    assert start_training(params, run_directory, "--recover").wait(240) == 0
    assert (run_directory / "metrics_epoch_29.json").exists()
    assert (run_directory / "metrics_epoch_0.json").stat().st_mtime_ns == first_epoch_mtime
    assert_validation_matches_single_process(run_directory, allennlp, tiny_data / "dev.json")


def test_two_nodes_validate_every_question(start_training, tiny_config, tiny_data, allennlp, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
    nodes = {"cuda_devices": [-1], "num_nodes": 2, "primary_address": "127.0.0.1", "primary_port": port}
    params = tiny_config("bidaf_pointer", distributed=nodes, trainer={"cuda_device": None})
    processes = [start_training(params, tmp_path / str(rank), "--node-rank", str(rank)) for rank in (0, 1)]
    assert [process.wait(240) for process in processes] == [0, 0]
    assert_validation_matches_single_process(tmp_path / "0", allennlp, tiny_data / "dev.json")
