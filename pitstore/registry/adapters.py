"""An adapter's text comes from a view, and the same view records it: the store, not the caller, stamps the cutoff."""

import os
import re
import shutil
import tempfile
from dataclasses import asdict, dataclass, field, replace
from datetime import datetime
from pathlib import Path
from typing import Any

from pitstore import times
from pitstore.errors import InputError, LookaheadError
from pitstore.reading import sampling
from pitstore.reading.sampling import Selection
from pitstore.reading.vantage import Vantage
from pitstore.registry import checkpoints
from pitstore.registry.checkpoints import Checkpoint, Named
from pitstore.storage import digests, loads
from pitstore.storage.database import insert
from pitstore.terminal import count


@dataclass(frozen=True)
class TrainingSet:
    """The distinct texts that an adapter may read, and all that is needed to find them again."""

    texts: tuple[str, ...] = field(repr=False)
    digest: str
    n_articles: int
    selection: Selection
    load: int
    seen_at: datetime  # the as-of time of the view that was read


def training_set(vantage: Vantage, after: times.When | None, until: times.When | None, **sample: Any) -> TrainingSet:
    seen_at = vantage.asof if until is None else max(times.instant(until, vantage.zone), vantage.asof)
    _is_past_date(vantage, seen_at)
    source = replace(vantage, asof=seen_at).pinned()
    return draw(source, sampling.select(source, after, until, **sample))


def draw(pinned: Vantage, selection: Selection) -> TrainingSet:
    texts, n_articles = sampling.texts(pinned, selection)
    return TrainingSet(tuple(texts), digests.digest_texts(texts), n_articles, selection, pinned.load or 0, pinned.asof)


def redraw(vantage: Vantage, training: dict[str, Any]) -> TrainingSet:
    """Draw a recorded adapter's texts again, from the store as it was then."""
    source = replace(vantage, asof=datetime.fromisoformat(training["seen_at"]), load=training["load"])
    return draw(source, sampling.select(source, **training["selection"]))


def redated(vantage: Vantage, checkpoint: Checkpoint) -> str | None:
    """Say so if a later correction shows that an adapter read text from after its cutoff."""
    if (training := checkpoint.training) is None or checkpoint.is_lookahead:
        return None
    query = """
        select text from _articles
        where is_revision and available_at > $cutoff and published_at <= $cutoff
            and article_id in (select article_id from _store.articles where available_at <= $cutoff)
    """
    moved = {
        row["text"] for row in replace(vantage, asof=times.END_OF_TIME).records(query, {"cutoff": checkpoint.cutoff})
    }
    if n_read := len(moved) and len(moved.intersection(redraw(vantage, training).texts)):
        return f"{checkpoint.name} read {count(n_read, 'text')} that a later load has dated after its cutoff."
    return None


def find(
    vantage: Vantage, name: str | None, parent: Named, texts: TrainingSet, settings: dict[str, Any]
) -> Checkpoint | None:
    """Return an adapter, of any name, that has the weights which fitting would give. Refuses what `record` would."""
    planned = _manifest(vantage, name, parent, texts, settings)
    twins = (other for other in checkpoints.visible(replace(vantage, load=None)) if other.key == planned.key)
    return planned if planned.path else next(twins, None)


def _manifest(
    vantage: Vantage, name: str | None, parent: Named, texts: TrainingSet, settings: dict[str, Any]
) -> Checkpoint:
    """The manifest as recorded, if it is; else a draft, which has no path."""
    chain = checkpoints.lineage(vantage, parent)
    fingerprints = [ancestor.fingerprint for ancestor in chain]
    if None in fingerprints:
        raise InputError(f"The weights of {chain[-1].name!r} have no fingerprint yet: call view.weights() first.")
    key = digests.digest(fingerprints, texts.digest, settings)
    is_marked = _is_past_date(vantage, texts.seen_at) or checkpoints.violation(vantage, chain) is not None
    draft = Checkpoint("", chain[-1].suite, None, vantage.asof, chain[-1].name, is_marked, key)

    def is_draft(other: Checkpoint) -> bool:
        return all(getattr(other, part) == getattr(draft, part) for part in ("key", "cutoff", "parent", "is_lookahead"))

    known = {other.name: other for other in checkpoints.visible(vantage.everything())}
    if name is None:
        name = next((other.name for other in known.values() if is_draft(other)), None)
    if name is None:
        name = f"{chain[0].name}-palm-{vantage.asof.astimezone(vantage.zone):%Y%m%d}"
        name += f"-{draft.seal()[:6]}" * (name in known)
    if name in known:
        if not is_draft(known[name]):
            raise checkpoints.name_taken(name)
        return known[name]
    return replace(draft, name=checkpoints.check_name(name))


def record(
    vantage: Vantage,
    name: str | None,
    parent: Named,
    texts: TrainingSet,
    settings: dict[str, Any],
    directory: Path,
    notes: dict[str, Any],
) -> Checkpoint:
    """Copy a fitted adapter beside the store and append its manifest. Repeating this does nothing."""
    adapter = _manifest(vantage, name, parent, texts, settings)
    if digests.digest_texts(texts.texts) != texts.digest:
        raise InputError("These are not the texts that the view gave out.")
    training = {
        "selection": asdict(texts.selection),
        "seen_at": texts.seen_at,
        "load": texts.load,
        "n_articles": texts.n_articles,
        "n_texts": len(texts.texts),
        "digest": texts.digest,
        "parent_fingerprint": checkpoints.lineage(vantage, parent)[-1].fingerprint,
        "settings": settings,
        "notes": notes,
    }
    adapter = replace(adapter, training=training)
    if adapter.path is None:
        fingerprint = digests.fingerprint(directory)
        folder = re.sub(r"[^\w.-]", "_", adapter.name, flags=re.ASCII) + f"-{fingerprint[:12]}"
        _copy(directory, vantage.database.adapters / folder, fingerprint)
        with vantage.everything().transaction("_checkpoints") as connection:
            if not connection.execute("from _checkpoints where name = ?", [adapter.name]).fetchall():
                write_id = loads.append(connection, "adapter", adapter.name)
                checkpoint_id = checkpoints.insert_manifest(connection, write_id, adapter)
                insert(
                    connection,
                    "weights",
                    write_id=write_id,
                    checkpoint_id=checkpoint_id,
                    fingerprint=fingerprint,
                    path=folder,
                )
    return _manifest(vantage, adapter.name, parent, texts, settings)  # refuses if another job has just taken the name


def _is_past_date(vantage: Vantage, seen_at: datetime) -> bool:
    if seen_at > vantage.asof and not vantage.allow_lookahead:
        raise LookaheadError(
            f"An adapter as of {vantage.show(vantage.asof)} cannot read text up to {vantage.show(seen_at)}. "
            "To look ahead on purpose, pass --allow-lookahead; the result is marked."
        )
    return seen_at > vantage.asof


def _copy(source: Path, destination: Path, fingerprint: str) -> None:
    """The files are whole and on disk before any manifest names them."""
    if not digests.model_files(source):
        raise InputError(f"{source} holds no adapter.")
    if destination.is_dir() and digests.fingerprint(destination) == fingerprint:
        return
    destination.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=destination.parent, prefix=".copying-") as staging:
        for file in digests.model_files(source):
            copy = Path(shutil.copyfile(file, Path(staging, file.name)))
            with copy.open("rb") as stream:
                os.fsync(stream)
            copy.replace(destination / file.name)
