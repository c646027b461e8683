"""Finds a checkpoint's files, and holds them to the fingerprint taken at their first use."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from pitstore.errors import StoreError
from pitstore.reading.vantage import Vantage
from pitstore.registry import hub, registration
from pitstore.registry.checkpoints import Checkpoint
from pitstore.storage import digests, loads
from pitstore.storage.database import Database, insert, records


def secure(database: Database, checkpoint: Checkpoint) -> Checkpoint:
    """`fetch_weights`, and at a checkpoint's first use record its revision and fingerprint."""
    found = fetch_weights(checkpoint)
    if checkpoint.fingerprint is None and _record(database, found) != found.fingerprint:
        raise _changed(found)
    return found


def fetch_weights(checkpoint: Checkpoint) -> Checkpoint:
    """Return the checkpoint with its files on this machine, downloaded if need be, and verified. Needs no store."""
    directory, revision = locate(checkpoint), checkpoint.revision
    if directory is None and checkpoint.source and hub.is_hub_id(checkpoint.source):
        directory = hub.download(checkpoint.source, revision)
        revision = directory.name
    if directory is None:
        raise StoreError(_absence(checkpoint))
    found = replace(checkpoint, revision=revision, path=directory, fingerprint=digests.fingerprint(directory))
    if checkpoint.fingerprint not in (None, found.fingerprint):
        raise _changed(found)
    return found


def locate(checkpoint: Checkpoint) -> Path | None:
    """Where the weights are on this machine, without a download."""
    source = checkpoint.source
    place = Path(source) if source and not hub.is_hub_id(source) else checkpoint.path
    if place and digests.holds_weights(place):
        return place
    if source and hub.is_hub_id(source) and checkpoint.revision:
        cached = hub.snapshots(source).get(checkpoint.revision)
        if cached and digests.holds_weights(cached):
            return cached
    return None


def are_intact(checkpoint: Checkpoint) -> bool:
    """Whether its files are on this machine, and are the ones that were fingerprinted."""
    directory = locate(checkpoint)
    return directory is not None and digests.fingerprint(directory) == checkpoint.fingerprint


def local_weights(checkpoint: Checkpoint) -> list[Path]:
    """The files that need no download. Before a first use has pinned a revision, any cached one counts."""
    directory = locate(checkpoint)
    if directory is None and checkpoint.source and hub.is_hub_id(checkpoint.source) and not checkpoint.revision:
        directory = next(filter(digests.holds_weights, hub.snapshots(checkpoint.source).values()), None)
    return digests.model_files(directory) if directory else []


@contextmanager
def borrowed_weights(checkpoint: Checkpoint) -> Iterator[None]:
    """On leaving, delete the revisions of the checkpoint's hub repository that were downloaded within the block.

    A user's own folder, and any revision that the cache held before, stay as they are.
    """
    if not (checkpoint.source and hub.is_hub_id(checkpoint.source)):
        yield
        return
    before = hub.snapshots(checkpoint.source).keys()
    try:
        yield
    finally:
        if downloaded := hub.snapshots(checkpoint.source).keys() - before:
            hub.evict(checkpoint.source, downloaded)


def _changed(checkpoint: Checkpoint) -> StoreError:
    return StoreError(
        f"The files of {checkpoint.name!r} in {checkpoint.path} have changed since their fingerprint was taken, so "
        "its cutoff no longer vouches for them. Restore them, or register them under a new name."
    )


def _absence(checkpoint: Checkpoint) -> str:
    if checkpoint.training:
        return (
            f"The adapter {checkpoint.name!r} is not in {checkpoint.path}. That folder moves with the store. "
            f"If it is lost, repeat its walk or study, or its fit with --load {checkpoint.training['load']}."
        )
    if checkpoint.source:
        return f"{checkpoint.source} holds no weights (*.safetensors or pytorch_model.bin) for {checkpoint.name!r}."
    return f"The checkpoint {checkpoint.name!r} has no source, so it can only receive `pitstore ingest scores`."


def _record(database: Database, checkpoint: Checkpoint) -> str | None:
    """Record the first use, unless another process just has. Returns the fingerprint that stands."""
    registration.register(database, [checkpoint])
    with Vantage.omniscient(database).connect("_checkpoints", write=True) as connection:
        [row] = records(connection, "from _checkpoints where name = ?", [checkpoint.name])
        if row["fingerprint"] is None:
            insert(
                connection,
                "weights",
                write_id=loads.append(connection, "weights", f"first use of {checkpoint.name}"),
                checkpoint_id=row["checkpoint_id"],
                revision=checkpoint.revision,
                fingerprint=checkpoint.fingerprint,
                path=str(checkpoint.path),
            )
    return row["fingerprint"] or checkpoint.fingerprint
