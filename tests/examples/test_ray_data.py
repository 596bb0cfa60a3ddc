"""The Ray Data example, on a local cluster that is bound to loopback."""

import json
import runpy

import pyarrow.parquet as parquet
import pytest

from squad2_plugins.core.formats import read_questions
from tests.cases import ROOT


@pytest.fixture
def cluster(monkeypatch):
    monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # On any system, this binds Ray to loopback.
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    ray = pytest.importorskip("ray", reason="install the `ray` extra to test its example")
    # This process asks cloud metadata addresses where it runs, even with the dashboard and usage statistics off.
    monkeypatch.setattr("ray._private.node.Node.start_api_server", lambda *args, **kwargs: None)
    ray.init(address="local", num_cpus=3, include_dashboard=False, object_store_memory=200_000_000)
    yield
    ray.shutdown()


def test_two_actors_match_single_reader(cluster, reader, sample, tmp_path):
    records = read_questions(sample / "train-v2.0.json").records * 4
    lines = [
        json.dumps({"id": index, "question": record.question, "context": record.context})
        for index, record in enumerate(records)
    ]
    (tmp_path / "q.jsonl").write_text("\n".join([*lines, "{oops"]))
    example = runpy.run_path(str(ROOT / "examples/ray_data.py"))
    example["answer_files"]([tmp_path / "q.jsonl"], tmp_path / "answers", model=None, actors=2)

    rows = parquet.read_table(tmp_path / "answers").to_pylist()
    (error,) = (row["error"] for row in rows if row["error"])
    assert f"line {len(lines) + 1}" in error.replace(",", "")
    expected = list(enumerate(answer.answer for answer in reader.answer_records(records)))
    assert sorted((int(row["id"]), row["answer"]) for row in rows if not row["error"]) == expected
