"""What `pitstore runs list` and `show` print: the states of runs, with what their scores cover."""

import json
from dataclasses import asdict
from typing import Any

import pyarrow as pa

from pitstore.terminal import count, printable
from pitstore.view import View

COVERAGE = """
    select run, count(*) as n_scores, min(trading_date) as first_date, max(trading_date) as last_date
    from scores
    group by run
"""
HEAD_PRECISIONS = """
    select distinct training -> 'settings' ->> 'precision' as precision
    from checkpoints
    where name in ?::varchar[] and (training ->> 'label') is not null
"""
KINDS_WITH_A_WINDOW = ("walk", "signals", "study")
NO_SCORES = {"n_scores": 0, "first_date": None, "last_date": None}
LISTED = pa.schema(
    {
        "run": pa.string(),
        "kind": pa.string(),
        "scorer": pa.string(),
        "checkpoint": pa.string(),
        "base_run": pa.string(),
        "n_scores": pa.int64(),
        "first_date": pa.date32(),
        "last_date": pa.date32(),
        "standing": pa.string(),
        "assurance": pa.string(),
        "is_finished": pa.bool_(),
    }
)


def table(view: View) -> pa.Table:
    return pa.Table.from_pylist(_described(view), LISTED)


def facts(view: View, name: str) -> dict[str, Any]:
    """All that the view knows of one run, with the caveats first."""
    state = view.run(name)
    [described] = (run for run in _described(view.of_runs(name)) if run["run"] == name)
    return {
        "caveats": list(map(str, view.assess(name).caveats)),
        **described,
        "base_run": state.base_run,  # which the narrowed view lacks
        "base_of": [other.name for other in view.runs() if other.base_run == name],
        "head_precision": _head_precision(view, [state.checkpoint] if state.checkpoint else state.scored_by),
    }


def _head_precision(view: View, checkpoints: list[str]) -> str | None:
    """It is no setting of the run, since a head scores as it was fitted. A head on word counts has none."""
    found = view.arrow(HEAD_PRECISIONS, [checkpoints])["precision"].drop_null().to_pylist()
    return ", ".join(sorted(found)) or None


def in_words(view: View, run: dict[str, Any]) -> str:
    scores = count(run["n_scores"], "score")
    if run["n_scores"]:
        scores += f", for the trading dates {run['first_date']} to {run['last_date']}"
    lines = {
        "run": run["run"],
        "kind": run["kind"],
        "scorer": run["scorer"],
        "checkpoint": run["checkpoint"] or _first_and_last(run["scored_by"]),
        "precision": run["head_precision"],
        "base run": run["base_run"],
        "base of": ", ".join(run["base_of"]),
        "holds": scores,
        "data as of": f"load {run['load']}, when the run began",
        "standing": run["standing"],
        "assurance": run["assurance"],
        "finished": "yes" if run["is_finished"] else "no",
    }
    text = [f"{printable(caveat)}\n" for caveat in run["caveats"]]
    text += [f"{label + ':':<12}{printable(value)}" for label, value in lines.items() if value]
    text.append("settings:")
    settings = {name: value for name, value in run["settings"].items() if value is not None}
    if run["kind"] in KINDS_WITH_A_WINDOW:
        settings |= {name: view.show(view.instant(settings[name])) for name in ("from", "until") if name in settings}
    text += [printable(f"  {name}: {_spelled(value)}") for name, value in settings.items()]
    return "\n".join(text)


def _first_and_last(names: list[str]) -> str:
    return f"{len(names):,} in turn, from {names[0]} to {names[-1]}" if len(names) > 2 else ", ".join(names)


def _described(view: View) -> list[dict[str, Any]]:
    coverage = {row["run"]: row for row in view.arrow(COVERAGE).to_pylist()}
    described = []
    for state in view.runs():
        fields = asdict(state)
        described.append({"run": fields.pop("name")} | fields | coverage.get(state.name, NO_SCORES))
    return described


def _spelled(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
