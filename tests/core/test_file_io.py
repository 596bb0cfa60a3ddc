import os
import stat

import pytest

from squad2_plugins.core.file_io import atomic_write


@pytest.fixture
def target_path(tmp_path):
    (tmp_path / "answers.jsonl").write_text("old")
    return tmp_path / "answers.jsonl"


def test_file_is_replaced_on_exit_and_keeps_mode(target_path):
    target_path.chmod(0o600)
    with atomic_write(target_path) as temporary_path:
        temporary_path.write_text("new")
        assert target_path.read_text() == "old"
    assert (target_path.read_text(), stat.S_IMODE(target_path.stat().st_mode)) == ("new", 0o600)
    assert list(target_path.parent.iterdir()) == [target_path]


def test_interrupt_preserves_file_and_removes_temporary_file(target_path):
    with pytest.raises(KeyboardInterrupt), atomic_write(target_path) as temporary_path:
        temporary_path.write_text("ne")
        raise KeyboardInterrupt
    assert target_path.read_text() == "old"
    assert list(target_path.parent.iterdir()) == [target_path]


def test_concurrent_writers_do_not_interleave(target_path):
    with atomic_write(target_path) as first_path, atomic_write(target_path) as second_path:
        first_path.write_text("first")
        second_path.write_text("second")
    assert target_path.read_text() == "first"


def test_parent_directories_are_created(tmp_path):
    with atomic_write(tmp_path / "a" / "b.txt") as temporary_path:
        temporary_path.write_text("new")
    assert (tmp_path / "a" / "b.txt").read_text() == "new"


def test_symlink_target_is_replaced(target_path):
    link = target_path.with_name("link")
    link.symlink_to(target_path)
    with atomic_write(link) as temporary_path:
        temporary_path.write_text("new")
    assert link.is_symlink()
    assert target_path.read_text() == "new"


def test_pipe_is_not_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with atomic_write(tmp_path / "pipe") as path:
        assert path == tmp_path / "pipe"
    assert path.is_fifo()
