"""All data here is synthetic."""

import shutil

import duckdb
import pandas as pd
import pytest
from support import cli, news, rows

import pitstore
from pitstore.reading import export

T = "2020-11-06"
VIEWS = ["aliases", "articles", "checkpoints", "horizon_returns", "leaderboard", "run_gains", "scores", "verdicts"]


@pytest.fixture(scope="module")
def store(_corpus, tmp_path_factory):
    """Whatever must not be exported as of T has SECRET in its name."""
    store = pitstore.open(shutil.copy(_corpus, tmp_path_factory.mktemp("export")))
    store.ingest_articles(news(("2020-11-09 15:00Z", "SECRET", "SECRET later")))
    store.withdraw(store.ingest_articles(news(("2020-11-02 15:00Z", "ELM", "SECRET withdrawn"))).load)
    aliases = [
        ("OLD", "ELM", None, "2022-01-03"),
        ("SECRETA", "FIR", "2021-01-04", None),
        ("SECRETB", "SECRET", None, None),
    ]
    store.ingest_aliases(pd.DataFrame(aliases, columns=["alias", "ticker", "start_date", "end_date"]))
    store.add_checkpoint("SECRET", cutoff="2020-12-01")
    view, base = store.asof(allow_lookahead=True), None
    articles = view.articles(until="2020-11-13")
    for number, (name, checkpoint) in enumerate([("base", "tiny"), ("it's", "tiny"), ("SECRET dropped", "tiny"), ("SECRET marked", "SECRET")]):  # fmt: skip
        run = view.plan_run(name, checkpoint, {}, articles["available_at"].min(), base)
        view.record_scores(run, checkpoint, articles.assign(score=articles["text"].str.len() % (7 + number)))
        base = base or run
    store.drop_run("SECRET dropped")
    return store


def test_the_file_holds_each_view_as_of_the_time_and_nothing_else(store, tmp_path, tiny_gpt2, monkeypatch):
    monkeypatch.setattr(export, "SCORES_AT_A_TIME", 1)  # each run by itself
    monkeypatch.setattr(export, "public_views", lambda: VIEWS)  # one of each sort: to plan them all is slow
    file = tmp_path / "it's.duckdb"
    assert f"as of {T} at load" in cli(store, "pitstore", "export", file, "--asof", T).stdout
    assert list(tmp_path.iterdir()) == [file]
    for hidden in ("SECRET", str(tiny_gpt2), str(store.path.parent)):
        assert hidden.encode() not in file.read_bytes()

    view = store.asof(T).pinned()
    with duckdb.connect(file, read_only=True) as plain:
        names = set(VIEWS) - {"horizon_returns"}
        assert {name for (name,) in plain.sql("show tables").fetchall()} == names | {"export_info"}
        for name in names - {"aliases", "checkpoints"}:
            query = f"from {name} order by all"
            assert plain.sql(query).to_arrow_table().to_pylist() == view.arrow(query).to_pylist(), name
        assert plain.sql("select run, base_run from run_gains").fetchall() == [("it's", "base")]
        assert plain.sql("select alias, ticker, end_date from aliases").fetchall() == [("OLD", "ELM", None)]
        assert plain.sql("select name, path, source from checkpoints").fetchall() == [("tiny", None, None)]
        assert plain.sql("select as_of, load, market from export_info").fetchall() == [(view.asof, view.load, "XNYS")]
        assert plain.sql("from scores").pl().height == 2 * 12 * 15


@pytest.mark.parametrize(
    ("name", "refusal"),
    [
        ("{store}", "overwrites nothing"),
        ("{store}.wal", "name it like"),
        ("views.csv", "name it like views.duckdb"),
        ("nowhere/views.duckdb", "no folder"),
    ],
)
def test_bad_destinations_are_refused(store, tmp_path, name, refusal):
    with pytest.raises(pitstore.InputError, match=refusal):
        store.asof().export(tmp_path / name.format(store=store.path))
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("views", ["Returns", "horizon_returns, returns"])
def test_only_the_views_that_are_named(store, tmp_path, views):
    assert cli(store, "pitstore", "export", tmp_path / "some.duckdb", "--views", views).exit_code == 0
    names = views.lower().split(", ")
    with duckdb.connect(tmp_path / "some.duckdb", read_only=True) as plain:
        assert plain.sql("show tables").fetchall() == [(name,) for name in ["export_info", *names]]
        assert plain.sql("select count(*) from returns").fetchall() == [(52 * 12,)]
        assert plain.sql("select 'scores' in left_out, 'returns' in left_out from export_info").fetchall() == [
            (True, False)
        ]


@pytest.mark.parametrize(("views", "refusal"), [("returns,_scores", "no view named '_scores'"), (",", "names no view")])
def test_a_view_that_is_not_public_is_refused(store, tmp_path, views, refusal):
    with pytest.raises(pitstore.InputError, match=refusal):
        store.asof().export(tmp_path / "some.duckdb", views)


def test_look_ahead_is_refused(store, tmp_path):
    with pytest.raises(pitstore.LookaheadError, match="strict"):
        store.asof(allow_lookahead=True).export(tmp_path / "views.duckdb")


def test_a_failure_leaves_no_file_and_lets_go_of_the_store(store, tmp_path, monkeypatch):
    monkeypatch.setitem(export.QUERIES, "articles", "select error('broken') from articles")
    with pytest.raises(pitstore.PitstoreError, match="broken"):
        store.asof().export(tmp_path / "views.duckdb")
    assert list(tmp_path.iterdir()) == []
    store.add_checkpoint("later", cutoff="2021-06-30")
    assert rows(store.asof(), "select count(*) from checkpoints where name = 'later'") == [(1,)]
