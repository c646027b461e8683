"""What every report says of its sources: what its figures were computed from, and what probes and the audit found."""

from collections.abc import Sequence
from importlib.metadata import version
from typing import Any

import pandas as pd

from palm.columns import Column
from palm.reports.page import FOLD_ABOVE, Block, Callout, PageTable, Section
from pitstore import Audit, RunState, View
from pitstore.terminal import count

CHECKPOINTS = """
    with recursive used as (
        select unnest(?::varchar[]) as name
        union
        select checkpoints.parent from used inner join checkpoints using (name) where checkpoints.parent is not null
    )
    select
        name,
        parent,
        cutoff,
        if(starts_with(source, '/'), 'a local folder', source) as source,
        left(revision, 12) as revision,
        left(fingerprint, 12) as fingerprint,
        coalesce(verdict, 'not probed') as verdict,
        (training ->> 'label') as label,
        (training -> 'settings' ->> 'precision') as precision,
        (training ->> 'n_texts')::integer as n_texts,
        left(training ->> 'digest', 12) as digest,
        (training ->> 'load')::integer as load,
        (training -> 'notes' ->> 'loss_before')::double as loss_before,
        (training -> 'notes' ->> 'loss_after')::double as loss_after,
        is_lookahead
    from checkpoints
    semi join used using (name)
    order by cutoff, name
"""
TITLES = {
    "verdict": Column("probe of the cutoff"),
    "n_texts": Column("texts", ","),
    "digest": Column("checksum of the texts"),
    "loss_before": Column("held-out loss before", ".3f"),
    "loss_after": Column("held-out loss after", ".3f"),
    "per_day": Column("articles a day, at most"),
    "readout": Column("readout of the answers"),
    "is_finished": Column("finished"),
    "is_lookahead": Column("look-ahead"),
}


def provenance(view: View, runs: Sequence[str]) -> Section:
    states = view.of_runs(runs).runs()
    names = [name for state in states for name in ([state.checkpoint] if state.checkpoint else state.scored_by)]
    models = view.sql(CHECKPOINTS, [names])
    models["cutoff"] = [view.show(cutoff.to_pydatetime()) for cutoff in models["cutoff"]]
    is_fitted, is_head = models["parent"].notna(), models["label"].notna()
    bases = models.loc[~is_fitted, ["name", "cutoff", "source", "revision", "fingerprint", "verdict"]]
    adapters = models[is_fitted & ~is_head].drop(columns=["source", "revision", "label"])
    heads = models[is_head].drop(columns=["source", "revision", "loss_before", "loss_after"])
    blocks: list[Block] = [
        f"The store is read as of {view.show(view.asof)}, at load {view.pinned().load}, by pitstore "
        f"{version('pitstore')}. A load is one numbered write to the store; `pitstore loads` lists them. A pretrained "
        "checkpoint's cutoff is taken on trust, unless `palm probe` has tested it."
    ]
    for name, frame, noun in (
        ("checkpoints", bases, "pretrained checkpoint"),
        ("adapters", adapters, "adapter"),
        ("heads", heads, "head"),
        ("runs", _runs_table(states), "run"),
    ):
        if not frame.empty:
            columns = {column: TITLES.get(column, Column(column)) for column in frame if _has_values(frame[column])}
            blocks.append(PageTable(name, frame, columns, count(len(frame), noun), is_folded=len(frame) > FOLD_ABOVE))
    return Section("Provenance", blocks)


def _has_values(column: pd.Series) -> bool:
    """Only a prompt has a readout, say, and word counts have no precision."""
    return bool((column.notna() & (column != "")).any())


def _runs_table(states: Sequence[RunState]) -> pd.DataFrame:
    if not states:
        return pd.DataFrame()
    return pd.DataFrame(map(_run_row, states)).astype({"per_day": "Int64"})


def _run_row(state: RunState) -> dict[str, object]:
    settings = state.settings  # those of a user's own run can hold anything
    per_day = settings.get("per_day")
    return {
        "run": state.name,
        "checkpoint": state.checkpoint,
        "scorer": state.scorer or "",
        "definition": _definition(settings),
        **{name: str(settings.get(name) or "") for name in ("readout", "wording", "precision")},
        "per_day": per_day if isinstance(per_day, int) else None,
        "load": state.load,
        "assurance": state.assurance,
        "is_finished": state.is_finished,
        "is_lookahead": state.shows_lookahead,
    }


def _definition(settings: dict[str, Any]) -> str:
    """A user's own prompt, query or function, and the answers or labels that it was read by."""
    parts = [str(settings[name]) for name in ("prompt", "sql", "function", "name") if name in settings]
    parts += [f"{side}: {settings[side]}" for side in ("up", "down") if side in settings]
    return "; ".join(parts)


def audit_section(audit: Audit) -> Section:
    n_fitted = sum(row["parent"] is not None for row in audit.checkpoints)
    n_scores = sum(row["scores"] for row in audit.runs)
    summary = (
        f"The audit of the whole store at load {audit.load} {'passed' if audit.passed else 'FAILED'}. It checked "
        f"the records of {count(len(audit.checkpoints), 'checkpoint')}, the training texts of "
        f"{count(n_fitted, 'fitted model')}, and {count(n_scores, 'score')} against their checkpoints' cutoffs."
    )
    blocks: list[Block] = [Callout(summary, "note" if audit.passed else "warning")]
    if audit.feeds:
        clocks = pd.DataFrame(audit.feeds)[["feed", "clock"]]
        caption = "Each feed's timestamps, tested against prices"
        blocks.append(PageTable("audit-clocks", clocks, {}, caption, is_folded=len(clocks) > FOLD_ABOVE))
    for name, caption, lines in (
        ("suspects", "Suspect runs", audit.suspects),
        ("breaches", "Breaches", audit.breaches),
        ("marked", "Marked as deliberate look-ahead", audit.marked),
        ("remarks", "Remarks", audit.remarks),
    ):
        if lines:
            is_folded = name != "breaches" and len(lines) > FOLD_ABOVE
            blocks.append(PageTable(f"audit-{name}", pd.DataFrame({"item": lines}), {}, caption, is_folded))
    return Section("Audit", blocks)
