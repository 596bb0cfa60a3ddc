import os
import shutil
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from squad2_plugins import InputError
from squad2_plugins.core.overwrite import Job, check_output_file, check_overwrite, write_output_file

JOB = Job("answer", "questions.csv")


def write_output(path, content, job=JOB, force=False):
    with write_output_file(path, job, force=force) as temporary_path:
        temporary_path.write_bytes(content)


@pytest.fixture
def output_path(tmp_path):
    write_output(path := tmp_path / "project" / "answers.csv", b"first")
    return path


@settings(max_examples=40)
@given(st.lists(st.tuples(st.sampled_from(["a", "b", "user"]), st.booleans()), max_size=8))
def test_write_succeeds_only_for_last_writer_or_with_force(tmp_path_factory, steps):
    path, last_writer = tmp_path_factory.mktemp("outputs") / "answers.csv", None
    for index, (writer, force) in enumerate(steps):
        content = str(index).encode()
        if writer == "user":
            path.write_bytes(content)
        elif force or last_writer in (None, writer):
            write_output(path, content, Job("answer", writer), force)
        else:
            with pytest.raises(InputError, match="--force"):
                write_output(path, content, Job("answer", writer))
            assert path.read_bytes() != content
            continue
        assert path.read_bytes() == content
        last_writer = writer


def test_edit_during_job_is_preserved(output_path):
    with pytest.raises(InputError, match="was modified"), write_output_file(output_path, JOB) as temporary_path:
        temporary_path.write_text("second")
        output_path.write_text("edited")
    assert output_path.read_text() == "edited"


def test_empty_file_is_replaced(tmp_path):
    (tmp_path / "empty").touch()
    write_output(tmp_path / "empty", b"first")
    assert (tmp_path / "empty").read_bytes() == b"first"


@pytest.mark.parametrize("content", ["", "[]", '{"a": 1}', '{"a": {"b": 1}}'])
def test_invalid_sidecar_is_ignored(output_path, content):
    output_path.with_name(".answers.csv.squad2").write_text(content)
    with pytest.raises(InputError, match="not a recorded output"):
        check_output_file(output_path, JOB)


@pytest.mark.parametrize("create_link", [Path.symlink_to, Path.hardlink_to])
def test_input_is_refused_with_force(output_path, create_link):
    create_link(link_path := output_path.with_name("link"), output_path)
    with pytest.raises(InputError, match="one of the inputs"):
        check_output_file(link_path, JOB, inputs=[output_path], force=True)


def test_file_is_refused_as_output_directory(output_path):
    with pytest.raises(InputError, match="must be a directory"):
        check_overwrite(output_path, lambda path: None, force=True, is_directory=True)


def test_job_is_independent_of_project_location_and_working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    expected_job = Job.from_paths("answer", Path("old/q.csv"), Path("old/out/a.csv"))
    assert Job.from_paths("answer", tmp_path / "new/q.csv", Path("new/out/a.csv")) == expected_job
    assert Job.from_paths("answer", tmp_path / "old/q.csv", Path("new/out/a.csv")) != expected_job


def test_rerun_is_allowed_after_kill_at_any_rename(output_path, tmp_path, monkeypatch):
    snapshots, replace = [], os.replace

    def snapshot_and_replace(source, destination):
        snapshots.append(shutil.copytree(output_path.parent, tmp_path / str(len(snapshots))))
        replace(source, destination)

    with monkeypatch.context() as patch:
        patch.setattr(os, "replace", snapshot_and_replace)
        write_output(output_path, b"second")
    assert {(snapshot / output_path.name).read_bytes() for snapshot in snapshots} == {b"first", b"second"}
    for snapshot in snapshots:
        write_output(snapshot / output_path.name, b"third")
