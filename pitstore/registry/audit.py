"""Checks the store's promise from the evidence: texts, weights, manifests and scores are all derived again."""

import json
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, field, replace
from datetime import datetime
from functools import cache, partial
from typing import NamedTuple

from pitstore import times
from pitstore.reading.vantage import Vantage
from pitstore.registry import adapters, catalogue, weights
from pitstore.registry.checkpoints import Checkpoint
from pitstore.storage import digests
from pitstore.storage.database import scalar
from pitstore.terminal import count, grid

# Against the articles and manifests themselves, not the copies that each score carries.
SCORES = """
    select
        _runs.name as run,
        _runs.is_lookahead as is_marked,
        count(*) filter (not isnan(stored.score)) as n_scores,
        count(*) filter (
            not (stored.is_lookahead and _runs.is_lookahead)
            and (_checkpoints.is_lookahead or _checkpoints.knows_until >= stored.available_at)
        ) as n_ineligible,
        count(*) filter (stored.cutoff != _checkpoints.knows_until) as n_other_cutoff,
        count(*) filter (article.article_id is null) as n_other_article
    from _store.scores as stored
    inner join _runs using (run_id)
    inner join _checkpoints on _checkpoints.checkpoint_id = stored.checkpoint_id
    left join (select distinct article_id, ticker, available_at from _store.articles) as article
        on article.article_id = stored.article_id
        and article.ticker = stored.ticker
        and article.available_at = stored.available_at
    where _is_loaded(stored.write_id)
    group by _runs.name, _runs.is_lookahead
    order by run
"""
COLUMNS = ("name", "cutoff", "probe", "fingerprint", "weights", "texts")
SCORE_BREACHES = {
    "n_ineligible": "of articles that the checkpoint could have read",
    "n_other_cutoff": "recorded under a cutoff that is no longer the checkpoint's",
    "n_other_article": "whose article is missing, or no longer has the recorded time",
}
# Texts that an adapter read, which the store has since taken back or dated later.
SINCE_CHANGED = "select count(*) from _texts anti join (from _articles where available_at > ?) using (text)"


class Redrawn(NamedTuple):
    digest: str
    n_articles: int
    n_changed: int
    until: str


@dataclass(repr=False)
class Audit:
    """`breaches` fail the audit. `marked` lists deliberate look-ahead, and `remarks` what a reader should know."""

    store: str
    load: int
    checkpoints: list[dict] = field(default_factory=list)
    runs: list[dict] = field(default_factory=list)
    breaches: list[str] = field(default_factory=list)
    marked: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)

    @property
    def passed(self) -> bool:
        return not self.breaches

    def to_json(self) -> str:
        return json.dumps({"passed": self.passed, **asdict(self)}, indent=2)

    def __repr__(self) -> str:
        verdict = "PASSED" if self.passed else "FAILED"
        n_adapters = sum(row["parent"] is not None for row in self.checkpoints)
        sections = [
            f"Point-in-time audit of {self.store} at load {self.load}: {verdict}\n"
            f"Checked {count(len(self.checkpoints), 'manifest')}, the texts of {count(n_adapters, 'adapter')}, and "
            f"{count(sum(row['scores'] for row in self.runs), 'score')} in {count(len(self.runs), 'run')}. "
            "A pretrained model's cutoff is as declared."
        ]
        if self.checkpoints:
            cells = [
                [(row[name] or "")[: 12 if name == "fingerprint" else None] for name in COLUMNS]
                for row in self.checkpoints
            ]
            sections.append(grid(COLUMNS, cells))
        if self.runs:
            cells = [[row["run"], f"{row['scores']:,}", row["verdict"]] for row in self.runs]
            sections.append(grid(["run", "scores", "eligibility"], cells))
        for title, lines in (
            ("Breaches", self.breaches),
            ("Marked as look-ahead", self.marked),
            ("Remarks", self.remarks),
        ):
            if lines:
                sections.append("\n- ".join([f"{title}:", *lines]))
        return "\n\n".join(sections)


def run(vantage: Vantage) -> Audit:
    vantage = vantage.pinned()
    audit = Audit(vantage.database.path.name, vantage.load or 0)
    rows = vantage.records("from _checkpoints left join _verdicts using (checkpoint_id) order by checkpoint_id")
    known = {row["name"]: Checkpoint.from_row(row) for row in rows}
    has_revisions = vantage.records("select _articles_changed() as changed")[0]["changed"]
    redraw = cache(partial(_redraw, vantage))  # the arms of a study share their texts
    for row in rows:
        checkpoint = known[row["name"]]
        audit.breaches += _manifest_breaches(vantage, checkpoint, row["seal"], known)
        audit.breaches += filter(None, [has_revisions and adapters.redated(vantage, checkpoint)])
        audit.remarks += _cutoff_doubts(vantage, checkpoint, known)
        if row["verdict"] == "contradicts":
            audit.breaches.append(
                f"`palm probe` contradicts the cutoff of {checkpoint.name} (p = {row['p_value']:.2g})."
            )
        audit.marked += [f"the adapter {checkpoint.name}"] * checkpoint.is_lookahead
        audit.checkpoints.append(
            {
                "name": checkpoint.name,
                "parent": checkpoint.parent,
                "cutoff": vantage.show(checkpoint.cutoff),
                "probe": row["verdict"],
                "source": checkpoint.source,
                "revision": checkpoint.revision,
                "fingerprint": checkpoint.fingerprint,
                "weights": _check_weights(audit, checkpoint),
                "texts": _check_texts(audit, redraw, checkpoint),
            }
        )
    for row in vantage.records(SCORES):
        found = [f"{row['run']} has {count(row[n], 'score')} {what}." for n, what in SCORE_BREACHES.items() if row[n]]
        audit.breaches += found
        audit.marked += [f"the run {row['run']}"] * row["is_marked"]
        verdict = (
            "BREACH" if found else "marked as look-ahead" if row["is_marked"] else "every article after the cutoff"
        )
        audit.runs.append({"run": row["run"], "scores": row["n_scores"], "verdict": verdict})
    return audit


def _manifest_breaches(
    vantage: Vantage, checkpoint: Checkpoint, seal: str, known: dict[str, Checkpoint]
) -> Iterator[str]:
    if checkpoint.seal() != seal:
        yield f"The manifest of {checkpoint.name} was edited; its cutoff now reads {vantage.show(checkpoint.cutoff)}."
    if checkpoint.parent and checkpoint.training:
        parent = known[checkpoint.parent]
        if parent.fingerprint != checkpoint.training["parent_fingerprint"]:
            yield f"{checkpoint.name} was fitted on other weights than those of {parent.name}."
        read_until = max(parent.cutoff, datetime.fromisoformat(checkpoint.training["seen_at"]))
        if read_until > checkpoint.cutoff and not checkpoint.is_lookahead:
            yield f"{checkpoint.name} knows text up to {vantage.show(read_until)}, which is after its cutoff."


def _cutoff_doubts(vantage: Vantage, checkpoint: Checkpoint, known: dict[str, Checkpoint]) -> Iterator[str]:
    if checkpoint.source is None:
        return
    entry = catalogue.find(checkpoint.source)
    if entry and checkpoint.cutoff < times.cutoff(entry.cutoff, vantage.zone):
        yield f"{checkpoint.name} declares an earlier cutoff than the catalogue's {entry.cutoff} for {entry.source}."
    for other in known.values():
        if checkpoint.fingerprint and other.fingerprint == checkpoint.fingerprint and other.cutoff > checkpoint.cutoff:
            yield f"{checkpoint.name} has the same weights as {other.name}, but declares an earlier cutoff."


def _check_weights(audit: Audit, checkpoint: Checkpoint) -> str:
    if checkpoint.fingerprint is None:
        return "never used" if checkpoint.source else "none: outside scores only"
    directory = weights.locate(checkpoint)
    if directory is None and checkpoint.parent is None:
        audit.remarks.append(f"The weights of {checkpoint.name} are not on this machine, so they were not checked.")
        return "not checked"
    if directory is None or digests.fingerprint(directory) != checkpoint.fingerprint:
        audit.breaches.append(f"The files of {checkpoint.name} in {checkpoint.path} do not match its fingerprint.")
        return "CHANGED" if directory else "MISSING"
    return "match"


def _check_texts(audit: Audit, redraw: Callable[[str], Redrawn], checkpoint: Checkpoint) -> str | None:
    if (training := checkpoint.training) is None:
        return None
    found = redraw(digests.canonical({part: training[part] for part in ("selection", "seen_at", "load")}))
    if (found.digest, found.n_articles) != (training["digest"], training["n_articles"]):
        audit.breaches.append(
            f"The texts that {checkpoint.name} read cannot be derived again from load {training['load']}."
        )
        return "DIFFER"
    if found.n_changed:
        audit.remarks.append(
            f"{checkpoint.name} read {count(found.n_changed, 'text')} that the store has since withdrawn, or dated "
            "after its cutoff. Fit it again, and withdraw the old one."
        )
    return f"{training['n_texts']:,} up to {found.until}, digest {found.digest[:12]} matches"


def _redraw(vantage: Vantage, recipe: str) -> Redrawn:
    import pyarrow as pa

    texts = adapters.redraw(vantage, json.loads(recipe))
    with replace(vantage, asof=texts.seen_at).connect(SINCE_CHANGED) as connection:
        connection.register("_texts", pa.table({"text": pa.array(texts.texts, pa.large_string())}))
        n_changed = scalar(connection, SINCE_CHANGED, [texts.selection.after])
    return Redrawn(texts.digest, texts.n_articles, n_changed, vantage.show(texts.selection.until))
