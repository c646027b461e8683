"""Repeating a job, from any view and after any interruption, changes no finished result."""

from datetime import UTC, date, datetime, timedelta
from itertools import chain

import pytest
from studies.study_kit import ASOF, small
from support import cli, news, rows

import palm
from palm.jobs import execution
from palm.models import loading

pytestmark = pytest.mark.usefixtures("results_measured_when_read")

EVENING = "2020-12-01"  # as an as-of time: after that day's close
SCORES = "select run, article_id, score from scores order by all"


@pytest.fixture
def store(news_store):
    """Twelve articles come on the evening of 2020-12-01, and compete with the next morning's twelve."""
    news_store.ingest_articles(news(*[("2020-12-01 22:00Z", "ELM")] * 12))
    return news_store


def score(view, **options):
    return palm.score(view, "tiny", **{"after": "2020-11-30", "per_day": 10} | options)


def walk(view, **options):
    return palm.walk(view, "2020-11-15", every="month", steps=2, **options)


def is_finished(store):
    return dict(rows(store.asof(), "select run, is_finished from runs"))


def ids(view, **sample):
    return sorted(view.articles("2020-11-30", **sample)["article_id"])


@pytest.mark.parametrize("until", [None, EVENING])
def test_a_repeat_as_of_an_earlier_time_adds_nothing(store, until):
    score(store.asof(), until=until)
    before, n_loads = rows(store.asof(), SCORES), len(store.loads())
    assert score(store.asof(EVENING)).sizes[0].n_prompts == 0
    assert (rows(store.asof(), SCORES), len(store.loads())) == (before, n_loads)


def test_a_repeat_at_an_earlier_load_adds_nothing(store):
    score(store.asof())
    before = rows(store.asof(), SCORES)
    score(store.asof(load=3))
    assert rows(store.asof(), SCORES) == before


def test_an_earlier_view_still_extends_a_run_backwards_by_whole_dates(store):
    score(store.asof(), after="2020-12-15")
    score(store.asof(EVENING))
    query = "select trading_date, count(*) from scores where trading_date < '2020-12-15' group by 1"
    assert rows(store.asof(), query) == [(date(2020, 12, 1), 10)]


def test_a_run_that_grows_by_windows_keeps_to_the_sample(store):
    score(store.asof(EVENING))
    score(store.asof("2020-12-02"), after=EVENING)
    assert [row[1] for row in rows(store.asof(), SCORES)] == ids(store.asof("2020-12-02"), per_day=10)


def test_a_repeat_after_a_correction_equals_a_fresh_run(store):
    score(store.asof())
    [moved] = store.asof().articles("2020-12-09", per_day=1)[:1].to_dict("records")
    store.ingest_articles(
        news((moved["published_at"], moved["ticker"], moved["text"])).assign(known_at="2020-12-15 15:00Z"),
        feed="synthetic",
    )
    score(store.asof())
    assert [row[1] for row in rows(store.asof(), SCORES)] == ids(store.asof(), per_day=10)


def test_an_evening_shows_only_what_could_be_drawn_by_then(store):
    def evening_scores():
        return rows(store.asof(EVENING), "select article_id from scores where trading_date = '2020-12-02' order by 1")

    score(store.asof(), run="at once")
    assert evening_scores() == []
    assert rows(store.asof("2020-12-02 16:00"), "select count(*) from scores where trading_date = '2020-12-02'") == [
        (10,)
    ]

    score(store.asof(EVENING), run="day by day")
    drawn_that_evening = evening_scores()
    score(store.asof(), run="day by day")
    assert evening_scores() == drawn_that_evening
    assert len(drawn_that_evening) == 10
    assert rows(store.asof(), "select count(*), count(distinct article_id) from scores") == [(440, 220)]


@pytest.mark.parametrize("earlier", ["2020-11-25", "2020-12-10"])
@pytest.mark.slow
def test_a_walk_repeated_as_of_an_earlier_time_rescores_nothing(news_store, earlier):
    walk(news_store.asof())
    before = rows(news_store.asof(), SCORES)
    news_store.ingest_articles(news("2020-11-20 15:00Z", "2020-12-04 15:00Z"))
    walk(news_store.asof(earlier))
    assert rows(news_store.asof(), SCORES) == before


def test_a_study_repeated_from_an_earlier_view_keeps_its_record(news_store):
    first = palm.study(news_store, small())
    news_store.ingest_articles(news("2020-12-04 15:00Z"))
    again = palm.study(news_store.asof("2020-12-08"), small())
    assert (again.n_jobs, news_store.asof().studies()["study"]["outcomes"]) == (
        0,
        first.results.given.studies()["study"]["outcomes"],
    )


def test_a_study_and_its_outcomes_exist_from_their_decision_dates(news_store):
    palm.study(news_store, small(arms={"later": {"asof": "2020-12-10"}}))
    assert news_store.asof("2020-11-29").studies() == {}
    assert rows(news_store.asof("2020-11-29"), "from runs") == []
    assert [len(news_store.asof(when).studies()["study"]["outcomes"]) for when in (ASOF, "2020-12-10")] == [1, 2]


@pytest.fixture
def stop_after(monkeypatch):
    """Makes jobs save every 50 scores, and be interrupted at the nth result."""

    def arrange(nth):
        results, seen = execution._batches, []

        def interrupted(*arguments):
            for result in chain.from_iterable(results(*arguments)):
                seen.append(result)
                if len(seen) == nth:
                    raise KeyboardInterrupt
                yield [result]

        monkeypatch.setattr(execution, "SCORES_PER_SAVE", 50)
        monkeypatch.setattr(execution, "_batches", interrupted)

    return arrange


@pytest.mark.slow
def test_an_interrupted_run_says_so_everywhere_until_it_is_repeated(store, stop_after, tmp_path):
    stop_after(120)
    with pytest.raises(KeyboardInterrupt):
        score(store.asof())
    assert is_finished(store) == {"tiny": False}
    assert "tiny (unfinished)" in cli(store, "pitstore", "status").stdout
    assert "set out to score 220 articles" in store.audit().remarks[0]
    assert "is UNFINISHED" in palm.report(store, output=tmp_path / "r.html").read_text()
    assert str(score(store.asof(), until="2020-12-10")).startswith("The run tiny is UNFINISHED")
    assert (score(store.asof()).caveats, is_finished(store)) == ([], {"tiny": True})


def test_a_walk_that_stops_between_pieces_is_unfinished(news_store, monkeypatch):
    fit = palm.Machine.fit

    def only_the_first(machine, view, *arguments):
        if view.show(view.asof) == ASOF:
            raise KeyboardInterrupt
        return fit(machine, view, *arguments)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(palm.Machine, "fit", only_the_first)
        walk(news_store.asof())
    assert is_finished(news_store) == {"walk": False, "walk-base": False}
    walk(news_store.asof())
    assert is_finished(news_store) == {"walk": True, "walk-base": True}


def test_withdrawing_scores_from_the_middle_of_a_run_leaves_it_unfinished(store):
    loads = []
    for until in ("2020-12-05", "2020-12-10", "2020-12-15"):
        score(store.asof(), until=until)
        loads.append(store.asof().pinned().load)
    store.withdraw(loads[2])
    assert is_finished(store) == {"tiny": True}
    store.withdraw(loads[0])
    assert is_finished(store) == {"tiny": False}
    score(store.asof(), until="2020-12-10")
    assert is_finished(store) == {"tiny": True}


def test_a_machine_loads_again_when_its_precision_changes_and_no_job_changes_it(news_store, monkeypatch):
    loaded, load = [], loading.load_backbone
    monkeypatch.setattr(
        loading,
        "load_backbone",
        lambda path, placement, **rest: loaded.append(placement.precision) or load(path, placement, **rest),
    )
    machine = palm.Machine()
    walk(news_store.asof("2020-11-20"), machine=machine)
    assert machine == palm.Machine()
    for precision in (None, "bfloat16"):
        machine.precision = precision
        palm.score(news_store.asof(), "tiny", after="2020-12-30", machine=machine)
    assert loaded == ["float32", "bfloat16"]


@pytest.mark.slow
def test_a_walk_that_is_interrupted_in_a_later_piece_keeps_to_the_sample(news_store, stop_after):
    news_store.ingest_articles(news(*[("2020-11-18 22:00Z", "ELM")] * 12))
    walk(news_store.asof("2020-11-18"), per_day=10)
    stop_after(500)  # within the last of the four tasks
    with pytest.raises(KeyboardInterrupt):
        walk(news_store.asof(), per_day=10)
    walk(news_store.asof(), per_day=10)
    assert rows(news_store.asof(), "select distinct count(*) from scores group by run, trading_date") == [(10,)]


def test_a_job_as_of_a_time_to_come_does_not_hold_up_the_next(news_store):
    score(news_store.asof("2050-01-01"), after="2020-12-30")
    news_store.ingest_articles(news(datetime.now(UTC) - timedelta(seconds=5)))
    score(news_store.asof("2050-01-01"), after="2020-12-30")
    news_store.ingest_articles(news((datetime.now(UTC), "B")))
    assert score(news_store.asof(), after="2020-12-30").summary["n_articles"][0] == 12


def test_an_earlier_view_adds_nothing_to_a_date_that_the_run_has_a_part_of(store):
    score(store.asof(), after="2020-12-01 18:00")
    before = rows(store.asof(), "select article_id from scores where trading_date = '2020-12-02' order by 1")
    store.ingest_articles(news(*[("2020-12-01 22:30Z", "FIR")] * 40))
    score(store.asof("2020-12-04"))
    assert rows(store.asof(), "select article_id from scores where trading_date = '2020-12-02' order by 1") == before


def test_a_job_at_an_earlier_load_may_use_a_newer_adapter_but_no_newer_article(news_store):
    load = news_store.asof().pinned().load
    news_store.ingest_articles(news(("2020-12-31 15:00Z", "NEW")))
    palm.fit(news_store.asof("2020-11-30"), "tiny", name="newer", steps=1)
    palm.score(news_store.asof(load=load), "newer", after="2020-12-30")
    query = "select count(*), count(*) filter (ticker = 'NEW') from scores where run = 'newer'"
    assert rows(news_store.asof(), query) == [(12, 0)]
