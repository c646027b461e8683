"""Lets a long job pass many checkpoints through the hub's cache without keeping them."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from pitstore.registry.checkpoints import Checkpoint
from pitstore.registry.weights import locate


@contextmanager
def borrowed(checkpoint: Checkpoint) -> Iterator[None]:
    """On leaving, delete the revisions of the checkpoint's hub repository that were downloaded within the block.

    A user's own folder, and any revision that the cache held before, stay as they are.
    """
    before = _revisions(checkpoint)
    try:
        yield
    finally:
        if downloaded := _revisions(checkpoint) - before:
            from huggingface_hub import constants, scan_cache_dir

            cache = scan_cache_dir(constants.HF_HUB_CACHE)
            own = frozenset(repository for repository in cache.repos if repository.repo_id == checkpoint.source)
            replace(cache, repos=own).delete_revisions(*downloaded).execute()  # a fork has the same revisions


def directory(checkpoint: Checkpoint) -> Path | None:
    """A folder with the checkpoint's weights. Before a first use has pinned a revision, any cached one counts."""
    revisions = [checkpoint.revision] if checkpoint.revision else [None, *_revisions(checkpoint)]
    return next(filter(None, (locate(replace(checkpoint, revision=revision)) for revision in revisions)), None)


def _revisions(checkpoint: Checkpoint) -> set[str]:
    if not checkpoint.source or Path(checkpoint.source).is_absolute():
        return set()
    from huggingface_hub import constants

    repository = Path(constants.HF_HUB_CACHE, "models--" + checkpoint.source.replace("/", "--"))
    return {snapshot.name for snapshot in repository.glob("snapshots/*")}
