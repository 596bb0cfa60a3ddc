"""A set of documents that questions are put to."""

import logging
import os
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence, Set
from pathlib import Path

from squad2_plugins.core.errors import InputError
from squad2_plugins.core.formatting import format_count
from squad2_plugins.core.overwrite import check_overwrite
from squad2_plugins.core.paths import PathLike
from squad2_plugins.documents.parsers import FORMATS_BY_EXTENSION
from squad2_plugins.documents.retrieval import Retrieval, retrieve_passages
from squad2_plugins.documents.snapshot import Snapshot, update_snapshot
from squad2_plugins.documents.sources import STDIN, Root, SkippedFile, SourceFile, create_root, has_changed, scan_roots
from squad2_plugins.documents.storage import DamagedIndexError, is_index_file, read_index, read_index_roots, write_index

logger = logging.getLogger(__name__)

_MAX_NOTICE_NAMES = 20
_ALWAYS_RESCANNED_ENTRIES = 50
_RESCAN_INTERVAL_FACTOR = 20
"""A larger collection is rescanned once this multiple of the last scan's duration has passed."""

type NoticeCallback = Callable[[str], object]


class Collection:
    """Documents, split into passages and indexed. It follows changes to their files, and is thread-safe.

    >>> collection = Collection.from_paths(["manuals", "LICENSE"])
    >>> Reader.load().ask("How long is the warranty?", collection).location
    'manuals/kettle.pdf, page 4'
    """

    def __init__(
        self,
        roots: Sequence[Root],
        previous: Snapshot | None = None,
        *,
        required_paths: Set[str] = frozenset(),
        detached_files: Sequence[SourceFile] = (),
        notify: NoticeCallback = logger.warning,
    ) -> None:
        """Read `roots`, reusing `previous` for unchanged files. Callers use `from_paths` or `load`.

        `detached_files` are files of `previous` that are kept although they are no longer on the disk.
        """
        self._roots, self._detached_files, self._notify = roots, detached_files, notify
        self._lock = threading.Lock()
        self._sources = self._scan_sources()
        self._snapshot, self.changes = update_snapshot(previous, self._sources, required_paths)
        """`changes` lists the files that differed from `previous`."""

    @classmethod
    def from_paths(cls, paths: PathLike | Iterable[PathLike], *, notify: NoticeCallback = logger.warning) -> Collection:
        """Read documents, directories and index files. `-` is standard input.

        A named file that cannot be read raises `InputError`; one in a directory is skipped. `notify` receives lines
        about skipped files and about an index that is out of date, whose changed files are read again.
        """
        names = [os.fspath(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)]
        index_names = [name for name in names if name != STDIN and is_index_file(name)]
        roots = [create_root(name) for name in names if name not in index_names]
        required_paths = {root.path for root in roots}
        snapshots, detached_files = [], []
        index_roots: dict[str, list[Root]] = {}
        for name in index_names:
            stored_roots, snapshot = read_index(name)
            snapshots.append(snapshot)
            if any(os.path.exists(root.path) for root in stored_roots):
                index_roots[name] = stored_roots
                roots += stored_roots
            else:
                detached_files += [SourceFile(file.name, file.path, None) for file in snapshot.files]
                notify(
                    f"{name}: its documents ({_join_names([root.name for root in stored_roots])}) are missing, "
                    "so answers come from the stored text and may be out of date"
                )
        previous = Snapshot.concatenate(snapshots) if snapshots else None
        collection = cls(roots, previous, required_paths=required_paths, detached_files=detached_files, notify=notify)
        for name, stored_roots in index_roots.items():
            prefixes = tuple(os.path.join(root.path, "") for root in stored_roots)
            changed = [
                file.name for files in collection.changes for file in files if (file.path + os.sep).startswith(prefixes)
            ]
            if changed:
                notify(
                    f"{name} is out of date: {format_count(len(changed), 'file')} changed ({_join_names(changed)}). "
                    "Answers come from the current files; run `squad2 index` again to store them"
                )
        collection.check_contents()
        return collection

    @classmethod
    def load(cls, path: PathLike, *, notify: NoticeCallback = logger.warning) -> Collection:
        """Open an index file, as `from_paths` does. Any other file raises `InputError`."""
        if not is_index_file(path):
            problem = "is not an index file" if os.path.exists(path) else "does not exist"
            raise InputError(f"{os.fspath(path)} {problem}; create an index with `squad2 index` or `Collection.save`")
        return cls.from_paths([path], notify=notify)

    def save(self, path: PathLike, *, force: bool = False) -> None:
        """Write an index file atomically. Without `force`, it replaces only an index of the same or fewer paths."""
        if any(source.signature is None for source in self._sources):
            raise InputError("cannot index standard input, a pipe or an index without its documents; name the files")
        documents = [Path(file.path) for file in self._snapshot.files if not file.error]
        check_index_path(path, self._roots, documents, force=force)
        write_index(path, self._roots, self._snapshot)

    @property
    def files(self) -> tuple[str, ...]:
        """The names of the files that were read."""
        return tuple(file.name for file in self._snapshot.files if not file.error)

    @property
    def skipped(self) -> tuple[SkippedFile, ...]:
        """The files and directories that were not read, each with the reason."""
        unreadable = (SkippedFile(file.name, file.error) for file in self._snapshot.files if file.error)
        return (*unreadable, *self._skipped_entries)

    @property
    def detached_files(self) -> tuple[str, ...]:
        """The names of the files that are missing from the disk and are answered from an index's stored text."""
        return tuple(file.name for file in self._detached_files)

    @property
    def passage_count(self) -> int:
        return len(self._snapshot.passage_sizes)

    def check_contents(self, max_names: int | None = _MAX_NOTICE_NAMES) -> None:
        """Report skipped and partly read files to `notify`, and raise `InputError` if there is no text at all."""
        names_by_reason = defaultdict(list)
        for name, reason in self.skipped:
            names_by_reason[reason].append(name)
        for reason, names in names_by_reason.items():
            if len(names) == 1:
                self._notify(f"skipped {names[0]}: {reason}")
            else:
                self._notify(f"skipped {len(names):,} files ({reason}): {_join_names(names, max_names)}")
        for file in self._snapshot.files:
            for warning in file.warnings:
                self._notify(f"{file.name}: {warning}")
        if not self.passage_count:
            names = ["standard input" if root.name == STDIN else root.name for root in self._roots]
            has_directory = any(os.path.isdir(root.path) for root in self._roots)
            hint = f"; the files read in a directory end in {', '.join(FORMATS_BY_EXTENSION)}" * has_directory
            raise InputError(f"found no text in {_join_names(names) or 'an empty list of paths'}{hint}")

    def retrieve_passages(self, question: str, count: int) -> Retrieval:
        """Return the `count` passages that best match `question`, from the current content of the files."""
        if time.monotonic() >= self._next_scan_time:
            self._refresh_snapshot()
        retrieval = retrieve_passages(self._snapshot, question, count)
        files = {hit.file.path: hit.file for hit in retrieval.hits}
        if any(has_changed(file.path, file.signature) for file in files.values()):
            self._refresh_snapshot()
            retrieval = retrieve_passages(self._snapshot, question, count)
        if not self.passage_count:
            raise InputError("the collection has no text any more: its files were deleted or became unreadable")
        return retrieval

    def _scan_sources(self) -> list[SourceFile]:
        start_time = time.monotonic()
        sources, self._skipped_entries = scan_roots(self._roots)
        end_time = time.monotonic()
        is_small = len(sources) + len(self._skipped_entries) <= _ALWAYS_RESCANNED_ENTRIES
        self._next_scan_time = 0.0 if is_small else end_time + _RESCAN_INTERVAL_FACTOR * (end_time - start_time)
        return [*sources, *self._detached_files]

    def _refresh_snapshot(self) -> None:
        with self._lock:
            sources = self._scan_sources()
            if sources == self._sources:
                return
            self._snapshot, changes = update_snapshot(self._snapshot, sources)
            self._sources = sources
        for file in (*changes.added, *changes.modified):
            if file.error:
                self._notify(f"skipped {file.name}: {file.error}")


def check_index_path(path: PathLike, roots: Sequence[Root], documents: Sequence[Path] = (), *, force: bool) -> None:
    """Raise `InputError` unless an index of `roots` may be written to `path`, which no input may be."""

    def find_conflict(path: Path) -> str | None:
        if not is_index_file(path):
            return "exists and is not an index"
        try:
            stored_roots = read_index_roots(path)
        except DamagedIndexError:
            return None
        real_paths = {os.path.realpath(root.path) for root in roots}
        others = [root.name for root in stored_roots if os.path.realpath(root.path) not in real_paths]
        return f"is an index of other paths ({_join_names(others)})" if others else None

    check_overwrite(Path(path), find_conflict, inputs=[*(Path(root.path) for root in roots), *documents], force=force)


def _join_names(names: Sequence[str], limit: int | None = _MAX_NOTICE_NAMES) -> str:
    omitted_count = len(names) - len(names[:limit])
    return ", ".join(names[:limit]) + f" and {omitted_count:,} more" * bool(omitted_count)
