"""Taking turns at a store. DuckDB allows one writer or many readers, and fails instead of waiting.

Whoever waits holds nothing, so only a write that is under way can keep a reader waiting. The lock files are made by
the first write. A reader creates nothing: where they are missing or closed to it, it locks the store's folder instead.
"""

import fcntl
import itertools
import logging
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from pitstore.errors import StoreError
from pitstore.terminal import printable

SILENT_SECONDS = 1.5
SECONDS_BETWEEN_TRIES = 0.002
log = logging.getLogger(__name__)

_descriptors: set[int] = set()  # of the locks that this process holds


def _forget_after_fork() -> None:
    """A forked child shares its parent's locks, and would keep them for as long as it lived."""
    while _descriptors:
        os.close(_descriptors.pop())


os.register_at_fork(after_in_child=_forget_after_fork)


class Locks:
    """Each `try_` method yields at once whether it got the lock. None is re-entrant."""

    def __init__(self, store: Path) -> None:
        self._store = store
        self._folder = store.with_name(f".{store.name}.locks")

    @contextmanager
    def try_reading(self) -> Iterator[bool]:
        lock = self._folder / "store"
        if os.access(lock, os.R_OK):
            with _try(lock, fcntl.LOCK_SH) as is_ours:
                yield is_ours
        elif os.access(self._store.parent, os.R_OK):
            with _try(self._store.parent, fcntl.LOCK_SH) as is_ours:
                yield is_ours and not os.access(lock, os.R_OK)  # a writer may have made the file meanwhile
        else:
            yield True  # DuckDB's own lock is all there is

    @contextmanager
    def try_writing(self) -> Iterator[bool]:
        if not self._make_files():
            yield False
            return
        with _try(self._folder / "store", fcntl.LOCK_EX) as is_ours:
            yield is_ours

    @contextmanager
    def writing(self) -> Iterator[None]:
        for _ in self.attempts():
            with self.try_writing() as is_ours:
                if is_ours:
                    yield
                    return

    @contextmanager
    def ingesting(self) -> Iterator[None]:
        for _ in self.attempts():
            if self._make_files():
                break
        for _ in self.attempts("ingest"):
            with _try(self._folder / "ingest", fcntl.LOCK_EX) as is_ours:
                if is_ours:
                    yield
                    return

    def attempts(self, lock: str = "store") -> Iterator[int]:
        """Count for as long as the caller keeps trying, and soon say who is in the way."""
        started, has_spoken = time.monotonic(), False
        for attempt in itertools.count():
            yield attempt
            if not has_spoken and time.monotonic() - started > SILENT_SECONDS:
                holders = _holders(self._folder / lock) or _holders(self._store) or ["another process"]
                activity = "ingesting into" if lock == "ingest" else "using"
                log.warning("Waiting for %s, which is %s %s.", " and ".join(holders), activity, self._store.name)
                has_spoken = True
            time.sleep(SECONDS_BETWEEN_TRIES)

    def _make_files(self) -> bool:
        """Make the lock files, once no reader is relying on the lock of the folder. Returns whether they exist."""
        files = [self._folder / "ingest", self._folder / "store"]
        try:
            if all(file.exists() for file in files):
                return True
            with _try(self._store.parent, fcntl.LOCK_EX) as is_ours:
                if is_ours:
                    self._folder.mkdir(exist_ok=True)
                    for file in files:
                        file.touch()
                return is_ours
        except OSError as error:
            raise StoreError(f"Cannot write to the store in {self._store.parent}: {error.strerror}.") from None


@contextmanager
def _try(path: Path, mode: int) -> Iterator[bool]:
    descriptor = os.open(path, os.O_RDONLY)
    _descriptors.add(descriptor)
    try:
        try:
            fcntl.flock(descriptor, mode | fcntl.LOCK_NB)
            is_ours = True
        except BlockingIOError:
            is_ours = False
        yield is_ours
    finally:
        if descriptor in _descriptors:
            _descriptors.remove(descriptor)
            fcntl.flock(descriptor, fcntl.LOCK_UN)  # closing is not enough while a child is being forked
            os.close(descriptor)


def _holders(file: Path) -> list[str]:
    """The processes that have a file open, as far as the system lets us see."""
    import psutil

    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if any(opened.path == str(file) for opened in process.open_files()):
                command = printable(" ".join(Path(word).name for word in process.cmdline()))[:100]
                stopped = "; it is stopped, and `fg` resumes it" if process.status() == psutil.STATUS_STOPPED else ""
                found.append(f"process {process.pid} of {process.username()} ({command}{stopped})")
    return found
