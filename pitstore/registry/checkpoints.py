"""Manifests of checkpoints: registering them, and deciding whether one may be used as of a time."""

import json
import logging
import re
from collections.abc import Iterable
from dataclasses import dataclass, field, fields, replace
from datetime import datetime
from pathlib import Path
from typing import Any

from pitstore import times
from pitstore.errors import InputError, LookaheadError
from pitstore.reading.vantage import Vantage
from pitstore.registry import catalogue
from pitstore.storage import loads
from pitstore.storage.database import Connection, insert, records, scalar
from pitstore.storage.digests import canonical, digest

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Checkpoint:
    """A pretrained model or, with a `parent`, an adapter. The weights' fields are None before its first use."""

    name: str
    suite: str | None
    source: str | None
    cutoff: datetime
    parent: str | None = None
    is_lookahead: bool = False
    key: str | None = field(default=None, repr=False)
    training: dict[str, Any] | None = field(default=None, repr=False)
    revision: str | None = field(default=None, repr=False)
    fingerprint: str | None = field(default=None, repr=False)
    path: Path | None = None

    @classmethod
    def from_row(cls, row: dict[str, Any]) -> "Checkpoint":
        checkpoint = cls(**{part.name: row[part.name] for part in fields(cls)})
        training, path = row["training"], row["path"]
        return replace(checkpoint, training=training and json.loads(training), path=path and Path(path))

    @property
    def directory(self) -> Path:
        """`path`, for a checkpoint whose weights are known."""
        if self.path is None:
            raise InputError(f"The weights of {self.name!r} have not been fetched: call view.weights() first.")
        return self.path

    def seal(self) -> str:
        """A digest of all that eligibility rests on."""
        instant = self.cutoff.timestamp()
        return digest(
            self.name, self.suite, self.source, instant, self.parent, self.is_lookahead, self.key, self.training
        )


Named = str | Checkpoint


def name_of(checkpoint: Named) -> str:
    return checkpoint.name if isinstance(checkpoint, Checkpoint) else checkpoint


def check_name(name: str) -> str:
    if not (0 < len(name) <= 200 and name.isprintable() and name == name.strip()):
        raise InputError(f"{name[:200]!r} cannot be a name: use 1 to 200 printable characters, with no outer spaces.")
    return name


def visible(vantage: Vantage) -> list[Checkpoint]:
    rows = vantage.records("from _checkpoints where is_visible order by cutoff, name")
    return [Checkpoint.from_row(row) for row in rows]


def lineage(vantage: Vantage, checkpoint: Named) -> list[Checkpoint]:
    """Return a checkpoint after its ancestors, or refuse it. A catalogue entry need not be registered yet.

    A pin fixes the data, not the manifests: they never change, and a model may be newer to the store than the pin.
    """
    rows = replace(vantage, load=None).records("from _checkpoints")
    known = {row["name"]: Checkpoint.from_row(row) for row in rows}
    name = name_of(checkpoint)
    if name not in known and (entry := catalogue.find(name)):
        name = entry.name
        known.setdefault(name, _from_entry(vantage, entry))
    if name not in known:
        eligible = ", ".join(sorted(row["name"] for row in rows if row["is_visible"])[:20]) or "none"
        raise InputError(
            f"No checkpoint is named {name!r} (registered and eligible: {eligible}). A model needs a known cutoff: "
            f"`pitstore checkpoints add NAME --source HUB_ID_OR_DIR --cutoff DATE`."
        )
    chain = [known[name]]
    while chain[0].parent:
        chain.insert(0, known[chain[0].parent])
    if not vantage.allow_lookahead and (reason := violation(vantage, chain)):
        raise LookaheadError(f"{reason} To look ahead on purpose, pass --allow-lookahead; the result is marked.")
    return chain


def knows_until(chain: list[Checkpoint]) -> datetime:
    """The latest cutoff in a lineage."""
    return max(link.cutoff for link in chain)


def violation(vantage: Vantage, chain: list[Checkpoint]) -> str | None:
    """Say why using the last checkpoint of a lineage as of this time is look-ahead, if it is."""
    own, latest = chain[-1], max(reversed(chain), key=lambda checkpoint: checkpoint.cutoff)
    if latest.cutoff > vantage.asof:
        whose = "its cutoff" if latest is own else f"the cutoff of its ancestor {latest.name!r}"
        asof, cutoff = vantage.show(vantage.asof), vantage.show(latest.cutoff)
        return f"The checkpoint {own.name!r} is not eligible as of {asof}: {whose} is {cutoff}."
    return f"The checkpoint {own.name!r} is marked as look-ahead." if own.is_lookahead else None


def describe(
    vantage: Vantage, name: str, source: str | None, cutoff: times.When | None, suite: str | None
) -> Checkpoint:
    """Complete a user's description of a pretrained checkpoint from the catalogue."""
    source = source and _check_source(source)
    entry = catalogue.find(source or name)
    if entry is None:
        if cutoff is None:
            raise InputError(
                f"The cutoff of {name!r} is not known, and without one look-ahead cannot be ruled out. "
                "Pass --cutoff; if the publisher states none, the day of release is safe."
            )
        return Checkpoint(check_name(name), suite, source, times.cutoff(cutoff, vantage.zone))
    listed = _from_entry(vantage, entry)
    declared = listed.cutoff if cutoff is None else times.cutoff(cutoff, vantage.zone)
    if declared < listed.cutoff:
        doubt = f"The catalogue gives {entry.source} the later cutoff {entry.cutoff}."
        if source is None:
            raise LookaheadError(f"{doubt} To overrule it, register it with --source as well as --cutoff.")
        log.warning("%s The audit will say so.", doubt)
    return replace(listed, name=check_name(name), cutoff=declared, suite=suite or listed.suite)


def describe_suite(vantage: Vantage, suite: str) -> list[Checkpoint]:
    return [_from_entry(vantage, entry) for entry in catalogue.suite(suite)]


def register(vantage: Vantage, checkpoints: Iterable[Checkpoint]) -> None:
    """Record pretrained checkpoints in one load. Repeating a registration does nothing."""
    with vantage.everything().transaction("_checkpoints") as connection:
        new = [checkpoint for checkpoint in checkpoints if not is_registered(connection, checkpoint)]
        if new:
            names = new[0].name if len(new) == 1 else f"{new[0].name} to {new[-1].name}"
            write_id = loads.append(connection, "registration", names)
            for checkpoint in new:
                insert_manifest(connection, write_id, checkpoint)


def is_registered(connection: Connection, checkpoint: Checkpoint) -> bool:
    rows = records(connection, "select seal from _checkpoints where name = ?", [checkpoint.name])
    if rows and rows[0]["seal"] != checkpoint.seal():
        raise name_taken(checkpoint.name)
    return bool(rows)


def name_taken(name: str) -> InputError:
    return InputError(f"The name {name!r} already stands for another checkpoint. Choose a new name.")


def insert_manifest(connection: Connection, write_id: int, checkpoint: Checkpoint) -> int:
    checkpoint_id = scalar(connection, "select coalesce(max(checkpoint_id), 0) + 1 from _store.checkpoints")
    insert(
        connection,
        "checkpoints",
        write_id=write_id,
        checkpoint_id=checkpoint_id,
        parent_id=checkpoint.parent and identify(connection, checkpoint.parent),
        training=checkpoint.training and canonical(checkpoint.training),
        seal=checkpoint.seal(),
        **{name: getattr(checkpoint, name) for name in ("name", "suite", "source", "cutoff", "is_lookahead", "key")},
    )
    return checkpoint_id


def identify(connection: Connection, name: str) -> int:
    rows = records(connection, "select checkpoint_id from _checkpoints where name = ?", [name])
    if not rows:
        raise InputError(f"The checkpoint {name!r} has been withdrawn.")
    return rows[0]["checkpoint_id"]


def _from_entry(vantage: Vantage, entry: catalogue.Entry) -> Checkpoint:
    return Checkpoint(entry.name, entry.suite, entry.source, times.cutoff(entry.cutoff, vantage.zone))


def _check_source(source: str) -> str:
    """A folder becomes an absolute path. Anything else has to look like a hub id."""
    folder = Path(source).expanduser()
    if folder.is_dir():
        return str(folder.resolve())
    if not re.fullmatch(r"\w[\w.-]*(/[\w.-]+)?", source):
        raise InputError(f"The source {source!r} is neither a folder nor a hub id such as openai-community/gpt2.")
    return source
