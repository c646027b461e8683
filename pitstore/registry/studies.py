"""The records of studies. A study exists from its decision date, and each of its outcomes from a time of its own."""

import json
from datetime import datetime
from typing import Any

from pitstore.reading.vantage import Vantage
from pitstore.registry import checkpoints
from pitstore.storage import loads
from pitstore.storage.database import Database, insert, records

NEWEST = """
    select write_id, name, record, available_at
    from _store.studies
    where _is_loaded(write_id) and available_at <= as_of()
    qualify write_id = max(write_id) over (partition by name)
    order by write_id
"""
OUTCOMES = "from _store.study_outcomes where write_id = ? and available_at <= as_of() order by key"


def listed(vantage: Vantage) -> dict[str, dict[str, Any]]:
    """The newest record of each study, oldest first, with its `outcomes` by key."""
    found = {}
    with vantage.connect(NEWEST, OUTCOMES) as connection:
        for study in records(connection, NEWEST):
            outcomes = {
                row["key"]: json.loads(row["outcome"]) | {"available_at": row["available_at"]}
                for row in records(connection, OUTCOMES, [study["write_id"]])
            }
            found[study["name"]] = json.loads(study["record"]) | {"outcomes": outcomes}
    return found


def record(
    database: Database, name: str, available_at: datetime, description: dict[str, Any], outcomes: dict[str, dict]
) -> None:
    """Record a study, unless it is recorded just so. Each outcome has an `available_at`, and the rest is JSON."""
    import pyarrow as pa

    text = json.dumps(description, default=str)
    recorded = listed(Vantage.omniscient(database)).get(checkpoints.check_name(name))
    if recorded == json.loads(text) | {"outcomes": outcomes}:
        return
    rows = []
    for key, outcome in outcomes.items():
        rest = {part: value for part, value in outcome.items() if part != "available_at"}
        rows.append({"key": key, "outcome": json.dumps(rest), "available_at": outcome["available_at"]})
    with database.connect(write=True) as connection:
        write_id = loads.append(connection, "study", name)
        insert(connection, "studies", write_id=write_id, name=name, record=text, available_at=available_at)
        if rows:
            connection.register("_outcomes_of_study", pa.Table.from_pylist(rows))
            connection.execute(
                "insert into _store.study_outcomes by name select ? as write_id, * from _outcomes_of_study", [write_id]
            )
