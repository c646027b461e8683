"""Records tests of a checkpoint's declared cutoff."""

from typing import Any

from pitstore.errors import InputError
from pitstore.reading.vantage import Vantage
from pitstore.registry import checkpoints, eligibility, registration
from pitstore.registry.checkpoints import Named
from pitstore.storage import loads
from pitstore.storage.database import insert
from pitstore.storage.digests import canonical
from pitstore.terms import VERDICTS


def record(vantage: Vantage, checkpoint: Named, verdict: str, p_value: float | None, evidence: dict[str, Any]) -> None:
    if verdict not in VERDICTS or (p_value is None and verdict != "cannot tell"):
        raise InputError(f"A verdict is one of {', '.join(VERDICTS)}, and all but the last need a p-value.")
    lineage = eligibility.lineage(vantage, checkpoint, even_if_tainted=True)
    registration.register(vantage.database, lineage[:1])
    [newest] = vantage.records("select max(available_at) as available_at from _articles")
    with Vantage.omniscient(vantage.database).connect("_checkpoints", write=True) as connection:
        insert(
            connection,
            "verdicts",
            write_id=loads.append(connection, "verdict", f"{lineage[-1].name}: {verdict}"),
            checkpoint_id=checkpoints.identify(connection, lineage[-1].name),
            verdict=verdict,
            p_value=p_value,
            evidence=canonical(evidence),
            available_at=newest["available_at"] or vantage.asof,
        )
