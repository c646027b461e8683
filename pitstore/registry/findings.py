"""What is recorded about checkpoints and runs after the fact: verdicts on cutoffs, and the make-up of studies."""

import json
from dataclasses import replace
from typing import Any

from pitstore.errors import InputError
from pitstore.reading.vantage import Vantage
from pitstore.registry import checkpoints
from pitstore.registry.checkpoints import Named
from pitstore.storage import loads
from pitstore.storage.database import insert
from pitstore.storage.digests import canonical

VERDICTS = ("passes", "contradicts", "cannot tell")


def record_verdict(
    vantage: Vantage, checkpoint: Named, verdict: str, p_value: float | None, evidence: dict[str, Any]
) -> None:
    if verdict not in VERDICTS or (p_value is None and verdict != "cannot tell"):
        raise InputError(f"A verdict is one of {', '.join(VERDICTS)}, and all but the last need a p-value.")
    chain = checkpoints.lineage(vantage, checkpoint)
    checkpoints.register(vantage, chain[:1])
    [newest] = vantage.records("select max(available_at) as available_at from _articles")
    with vantage.everything().transaction("_checkpoints") as connection:
        insert(
            connection,
            "verdicts",
            write_id=loads.append(connection, "verdict", f"{chain[-1].name}: {verdict}"),
            checkpoint_id=checkpoints.identify(connection, chain[-1].name),
            verdict=verdict,
            p_value=p_value,
            evidence=canonical(evidence),
            available_at=newest["available_at"] or vantage.asof,
        )


def record_study(vantage: Vantage, name: str, record: dict[str, Any]) -> None:
    text = json.dumps(record, default=str)
    if studies(replace(vantage, load=None)).get(checkpoints.check_name(name)) != json.loads(text):
        with vantage.database.connect(write=True) as connection:
            insert(connection, "studies", write_id=loads.append(connection, "study", name), name=name, record=text)


def studies(vantage: Vantage) -> dict[str, dict[str, Any]]:
    rows = vantage.records(
        """
        select name, arg_max(record, write_id) as record
        from _store.studies
        where _is_loaded(write_id)
        group by name
        order by max(write_id)
        """
    )
    return {row["name"]: json.loads(row["record"]) for row in rows}
