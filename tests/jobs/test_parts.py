"""A large job takes its articles a part at a time. On synthetic news, with parts made tiny."""

import pytest
from support import copy_store, news, rows

import palm
import pitstore
from palm.jobs import planner

pytestmark = pytest.mark.usefixtures("results_measured_when_read")
SCORES = "select run, article_id, score from scores order by all"
FINISHED = "select is_finished from runs"


def lengths(articles):
    return articles["text"].str.len()


def late_lengths(articles):
    return lengths(articles).where(articles["available_at"] > "2020-12-28")


@pytest.mark.parametrize("per_day", [7, "all"])
@pytest.mark.slow
def test_parts_give_the_run_that_one_piece_gives_also_after_a_backfill(
    news_store, tmp_path_factory, monkeypatch, per_day
):
    whole = copy_store(news_store.path, tmp_path_factory.mktemp("whole"))
    late = news(*((f"2020-12-15 15:{minute}:00Z", "ELM", f"late story {minute}") for minute in range(10, 30)))
    results = []
    for store, size in ((whole, 10_000), (news_store, 50)):
        monkeypatch.setattr(planner, "ARTICLES_AT_A_TIME", size)
        options = {"scorer": lengths, "after": "2020-12-08 11:00", "per_day": per_day}
        first = palm.score(store.asof(), "tiny", **options)
        store.ingest_articles(late)
        second = palm.score(store.asof(), "tiny", **options)
        n_loads = len(store.loads())
        palm.score(store.asof(), "tiny", **options)
        assert (len(store.loads()), rows(store.asof(), FINISHED)) == (n_loads, [(True,)])
        results.append(([result.sizes[0][:3] for result in (first, second)], rows(store.asof(), SCORES)))
    assert results[0] == results[1]
    assert len(news_store.loads()) > len(whole.loads())


def test_a_job_that_stops_between_parts_leaves_its_run_unfinished(news_store, monkeypatch):
    monkeypatch.setattr(planner, "ARTICLES_AT_A_TIME", 60)
    find_workload, sizes = planner.find_workload, []

    def fail_at_the_second(view, scorer, lineage, articles):
        sizes.append(len(articles))
        if len(sizes) == 2:
            raise KeyboardInterrupt
        return find_workload(view, scorer, lineage, articles)

    monkeypatch.setattr(planner, "find_workload", fail_at_the_second)
    with pytest.raises(KeyboardInterrupt):
        palm.score(news_store.asof(), "tiny", scorer=lengths, after="2020-12-08")
    assert rows(news_store.asof(), FINISHED) == [(False,)]
    n_articles = len(news_store.asof().articles("2020-12-08"))
    assert f"set out to score {n_articles} articles" in str(news_store.audit())
    palm.score(news_store.asof(), "tiny", scorer=lengths, after="2020-12-08")
    assert rows(news_store.asof(), "select count(*), any_value(is_finished) from scores, runs") == [(n_articles, True)]
    assert max(sizes) <= 60 + 12  # and the rest of a day


def test_first_parts_without_a_score_are_not_computed_again(news_store, monkeypatch):
    monkeypatch.setattr(planner, "ARTICLES_AT_A_TIME", 60)
    [first, second] = [palm.score(news_store.asof(), "tiny", scorer=late_lengths, after="2020-12-14") for _ in range(2)]
    assert (first.sizes[0].n_done, second.sizes[0].n_done) == (0, first.sizes[0].n_articles)
    assert rows(news_store.asof(), FINISHED) == [(True,)]


def test_a_large_job_without_any_score_says_so(news_store, monkeypatch):
    monkeypatch.setattr(planner, "ARTICLES_AT_A_TIME", 60)
    with pytest.raises(pitstore.InputError, match="Nothing was stored"):
        palm.score(news_store.asof(), "tiny", scorer=late_lengths, after="2020-12-08", until="2020-12-22")
    assert news_store.asof().runs() == []


@pytest.mark.parametrize("score", ["length(text)", "count(*) over (partition by ticker)"])
def test_a_rule_in_parts_gives_the_run_that_one_part_gives(news_store, monkeypatch, score):
    for run, size in (("whole", 10_000), ("parts", 20)):
        monkeypatch.setattr(planner, "ARTICLES_AT_A_TIME", size)
        palm.rule(
            news_store.asof(), run, f"select article_id, {score} as score from articles -- {run}", after="2020-12-27"
        )
    query = "select article_id, score, trading_date from scores where run = '{}' order by all"
    assert rows(news_store.asof(), query.format("parts")) == rows(news_store.asof(), query.format("whole")) != []
    assert rows(news_store.asof(), FINISHED) == [(True,), (True,)]


@pytest.mark.parametrize("delay", [None, "4h"])
def test_a_save_finds_the_score_that_it_corrects_even_if_its_article_has_moved(news_store, delay):
    story = news(("2021-01-04 15:00:00Z", "ELM", "a late story"))
    for score, options in ((1.0, {}), (2.0, {"delay": delay})):
        news_store.ingest_articles(story, **options)
        view = news_store.asof()
        run = view.recorder.plan_run("mine", "tiny", {}, "2021-01-03")
        view.recorder.record_scores(run, "tiny", view.articles("2021-01-03").assign(score=score))
    assert rows(news_store.asof(), "select score from scores") == [(2.0,)]
