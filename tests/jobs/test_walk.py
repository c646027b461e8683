from datetime import date

import pandas as pd
import pytest
from support import cli, news, rows

import palm
import pitstore
from palm.jobs.periods import refit_dates
from palm.models import loading

pytestmark = pytest.mark.usefixtures("results_measured_when_read")

PIECES = """
    select cutoff, parent, min(available_at), max(available_at), count(*)
    from scores join checkpoints on checkpoint = name
    where run = 'walk' group by all order by cutoff
"""


def walk(store, **options):
    return palm.walk(store.asof(), "2020-11-15", "2030-01-01", **{"every": "month", "steps": 3, "rate": 0.01} | options)


def pieces(store):
    view = store.asof()
    return [
        (view.show(cutoff), base, view.show(first)[:10], view.show(last)[:10], n)
        for cutoff, base, first, last, n in rows(view, PIECES)
    ]


@pytest.mark.parametrize(
    ("start", "every", "expected"),
    [
        ("2020-12-31", "quarter", ["2020-12-31", "2021-03-31", "2021-06-30"]),
        ("2019-11-15", "year", ["2019-11-15", "2019-12-31", "2020-12-31"]),
        ("2021-07-31 12:00", "month", ["2021-07-31 12:00:00 EDT", "2021-07-31", "2021-08-31"]),
    ],
)
def test_refit_dates(store, start, every, expected):
    view = store.asof()
    dates = refit_dates(view, view.instant(start), view.instant("2021-09-30"), every)
    assert list(map(view.show, dates)) == expected


def test_each_piece_takes_the_newest_base_and_scores_only_until_the_next_refit(news_store, tiny_gpt2):
    news_store.add_checkpoint("newer", source=tiny_gpt2, cutoff="2020-11-15")  # has no text left on the first date
    result = walk(news_store)
    assert pieces(news_store) == [
        ("2020-11-15", "tiny", "2020-11-16", "2020-11-30", 120),
        ("2020-11-30", "newer", "2020-12-01", "2020-12-31", 264),
    ]
    view = news_store.asof()
    assert rows(view, "select run, checkpoint from runs order by 1") == [("walk", None), ("walk-base", None)]
    assert dict(rows(view, "select checkpoint, count(*) from scores where run = 'walk-base' group by 1")) == {
        "tiny": 120,
        "newer": 264,
    }
    assert rows(news_store.asof("2020-11-14"), "from runs") == []
    assert result.gains["days"].tolist() == [31, 31]
    assert news_store.audit().passed


@pytest.mark.slow
def test_finished_pieces_are_a_track_record(news_store, monkeypatch, caplog):
    walk(news_store)
    before, query = (
        pieces(news_store),
        "select article_id, score from scores where run = 'walk' and trading_date < '2021-01-01' order by 1",
    )
    scores = rows(news_store.asof(), query)
    news_store.ingest_articles(news("2020-11-02", "2020-11-20"))
    with monkeypatch.context() as patch:
        patch.setattr(loading, "load_backbone", lambda *_, **__: pytest.fail("a model was loaded"))
        walk(news_store)
    assert pieces(news_store) == before

    news_store.ingest_articles(news("2021-01-04 15:00Z"))
    assert [size.n_prompts for size in walk(news_store).sizes] == [0, 0, 1, 1]
    assert pieces(news_store) == [*before, ("2020-12-31", "tiny", "2021-01-04", "2021-01-04", 1)]
    assert rows(news_store.asof(), query) == scores
    assert walk(news_store, name="again").summary["n_articles"][0] == 386


def test_signals_rank_all_of_the_latest_day_before_any_return_exists(news_store):
    walk(news_store, per_day=9)
    news_store.ingest_articles(news(*[("2020-12-31 22:00Z", f"T{n % 11}") for n in range(22)]))
    ranking = palm.signals(news_store.asof(), "walk")
    assert (len(ranking), set(ranking["n_articles"]), set(ranking["trading_date"])) == (11, {2}, {date(2021, 1, 4)})

    adapter = news_store.asof().run("walk").scored_by[-1]
    palm.score(news_store.asof(), adapter, run="all", after="2020-12-31 16:00", per_day="all")
    expected = news_store.asof().sql("from scores where run = 'all'").groupby("ticker")["score"].mean()
    pd.testing.assert_series_equal(ranking.set_index("ticker")["score"], expected.sort_values(ascending=False))
    assert rows(news_store.asof(), "select max(trading_date) from scores where run = 'walk'") == [(date(2020, 12, 31),)]
    assert (
        cli(news_store, "palm", "signals", "all", "--format", "csv")
        .stdout.splitlines()[1]
        .startswith(f"1,{expected.idxmax()},")
    )
    assert "all-signals" not in news_store.asof("2020-11-29").sql("from runs")["run"].tolist()  # before its checkpoint
    news_store.ingest_articles(news("2021-01-04 15:00Z"))
    with pytest.raises(pitstore.InputError, match="due for its refit of 2020-12-31"):
        palm.signals(news_store.asof(), "walk")
    with pytest.raises(pitstore.InputError, match="no run named 'nope'"):
        palm.signals(news_store.asof(), "nope")


def test_an_article_that_moves_to_before_the_start_leaves_both_runs_of_a_walk(news_store):
    def n_scores():
        return dict(rows(news_store.asof(), "select run, count(*) from scores where ticker = 'LATE' group by run"))

    story = news(("2020-11-12 15:00Z", "LATE"))
    news_store.ingest_articles(story.assign(known_at="2020-11-17 15:00Z"))
    walk(news_store)
    assert n_scores() == {"walk": 1, "walk-base": 1}
    news_store.ingest_articles(story.assign(seen="2020-11-13 15:00Z"), known_column="seen")
    assert n_scores() == {}
    news_store.withdraw(news_store.asof().pinned().load)
    assert n_scores() == {"walk": 1, "walk-base": 1}
