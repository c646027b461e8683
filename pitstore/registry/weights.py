"""Finds a checkpoint's files, and holds them to the fingerprint taken at their first use."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from pitstore.errors import StoreError
from pitstore.reading.vantage import Vantage
from pitstore.registry import checkpoints
from pitstore.registry.checkpoints import Checkpoint
from pitstore.storage import digests, loads
from pitstore.storage.database import insert, records


def secure(vantage: Vantage, checkpoint: Checkpoint) -> Checkpoint:
    """`fetch`, and at a checkpoint's first use record its revision and fingerprint."""
    found = fetch(checkpoint)
    if checkpoint.fingerprint is None and _record(vantage, found) != found.fingerprint:
        raise _changed(found)
    return found


def fetch(checkpoint: Checkpoint) -> Checkpoint:
    """Return the checkpoint with its files on this machine, downloaded if need be, and verified. Needs no store."""
    directory, revision = locate(checkpoint), checkpoint.revision
    if directory is None and checkpoint.source and not Path(checkpoint.source).is_absolute():
        directory = _download(checkpoint.source, revision)
        revision = directory.name
    if directory is None:
        raise StoreError(_absence(checkpoint))
    found = replace(checkpoint, revision=revision, path=directory, fingerprint=digests.fingerprint(directory))
    if checkpoint.fingerprint not in (None, found.fingerprint):
        raise _changed(found)
    return found


def _changed(checkpoint: Checkpoint) -> StoreError:
    return StoreError(
        f"The files of {checkpoint.name!r} in {checkpoint.path} have changed since their fingerprint was taken, so "
        "its cutoff no longer vouches for them. Restore them, or register them under a new name."
    )


def locate(checkpoint: Checkpoint) -> Path | None:
    """Where the weights are on this machine, without a download."""
    if checkpoint.source and Path(checkpoint.source).is_absolute():
        places = [Path(checkpoint.source)]
    else:
        places = [checkpoint.path] if checkpoint.path else []
        if checkpoint.source and checkpoint.revision:
            from huggingface_hub.constants import HF_HUB_CACHE

            repository = "models--" + checkpoint.source.replace("/", "--")
            places.append(Path(HF_HUB_CACHE, repository, "snapshots", checkpoint.revision))
    return next(filter(_holds_weights, places), None)


@contextmanager
def downloading(what: str, remedy: str) -> Iterator[None]:
    """Turn the hub client's many ways of failing into one message."""
    try:
        yield
    except Exception as error:
        reason = " ".join(str(error).split())[:300]
        raise StoreError(f"Cannot download {what} from the Hugging Face hub ({reason}). {remedy}") from None


def _holds_weights(directory: Path) -> bool:
    return any(file.suffix in (".safetensors", ".bin") for file in digests.model_files(directory))


def _absence(checkpoint: Checkpoint) -> str:
    if checkpoint.parent:
        return f"The adapter {checkpoint.name!r} is not in {checkpoint.path}. That folder moves with the store."
    if checkpoint.source:
        return f"{checkpoint.source} holds no weights (*.safetensors or pytorch_model.bin) for {checkpoint.name!r}."
    return f"The checkpoint {checkpoint.name!r} has no source, so it can only receive `pitstore ingest scores`."


def _download(source: str, revision: str | None) -> Path:
    from huggingface_hub import snapshot_download

    with downloading(source, "If you have its files, register their folder with --source."):
        for patterns in (digests.MODEL_FILES, digests.PICKLED_WEIGHTS):
            directory = Path(
                snapshot_download(source, revision=revision, allow_patterns=list(patterns), ignore_patterns="*/*")
            )
            if _holds_weights(directory):
                return directory
            revision = directory.name
    raise StoreError(f"{source} holds no PyTorch weights.")


def _record(vantage: Vantage, checkpoint: Checkpoint) -> str | None:
    """Record the first use, unless another process just has. Returns the fingerprint that stands."""
    checkpoints.register(vantage, [checkpoint])
    with vantage.everything().transaction("_checkpoints") as connection:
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
