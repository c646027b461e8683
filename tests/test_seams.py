"""A new scorer, and a new kind of row, take what docs/architecture.md says and no more."""

from dataclasses import dataclass
from datetime import date

import duckdb
import numpy as np
import pyarrow as pa
from support import rows, utc

import palm
from palm.jobs import execution, planner
from palm.scorers import SCORERS, Scorer
from pitstore import Sample
from pitstore.ingest.loader import loading
from pitstore.storage.database import Database
from pitstore.storage.row_kinds import ROW_KINDS, RowKind


@dataclass(frozen=True)
class Length(Scorer):
    NAME = "length"

    unit: int = 1

    def inputs(self, view, articles):
        return articles["text"].tolist()

    def compute(self, view, checkpoint, machine, inputs, scorers):
        yield list(range(len(inputs))), np.array([[len(text) / self.unit] for text in inputs])


def test_a_scorer_gets_the_sample_the_cache_and_signals(news_store, monkeypatch):
    monkeypatch.setitem(SCORERS, Length.NAME, Length)

    def score(name):
        view = news_store.asof().pinned()
        [model], goal = view.lineage("tiny"), planner.set_goal(view, "2020-12-28", None, Sample.of(per_day=5))
        task = planner.plan_run(view, name, model, Length(unit=2), goal).task(model)
        execution.complete([task], palm.Machine())
        return task.size()

    assert [score(name)[1:4] for name in ("a", "a", "b")] == [(15, 0, 15), (15, 15, 0), (15, 0, 0)]
    query = (
        "select count(*), bool_and(score = len(text) / 2) from scores join articles using (article_id) where run = ?"
    )
    assert len(palm.signals(news_store.asof(), "a")) == 12
    assert [rows(news_store.asof(), query, [run]) for run in ("b", "a-signals")] == [[(15, True)], [(12, True)]]


def test_a_kind_of_row_gets_repeats_corrections_and_withdrawal(store, monkeypatch):
    with duckdb.connect(store.path) as connection:  # what its migration would do
        connection.execute(
            "create table factors (write_id int, version bigint, is_revision bool, in_force_at timestamptz, "
            "factor text, return_date date, value double, available_at timestamptz)"
        )
    monkeypatch.setitem(ROW_KINDS, "factors", RowKind("factors", key=("factor", "return_date"), values=("value",)))

    def ingest(value):
        row = {
            "factor": "mkt",
            "return_date": date(2020, 1, 2),
            "value": value,
            "available_at": utc("2020-01-02 21:00"),
            "is_stated": False,
        }
        with loading(Database(store.path)) as loader:
            loader.add("factors", pa.Table.from_pylist([row]))
        return [counts["factors"] for counts in (loader.report.stored, loader.report.repeated, loader.report.corrected)]

    assert [ingest(value) for value in (0.01, 0.01, 0.02)] == [[1, 0, 0], [0, 1, 0], [0, 0, 1]]
    assert "1 row that later loads also delivered" in store.withdraw(1)
