"""What a fit says of its base, and of the days that have no news. All data here is synthetic."""

import logging

import pandas as pd
import pytest
from support import cli, news

import palm
from palm.jobs.bases import newest_base
from palm.jobs.coverage import missing_news_note
from pitstore import LookaheadError, Sample
from pitstore.times import START_OF_TIME


def note(view, after, until, **sample):
    after = START_OF_TIME if after is None else view.instant(after)
    return missing_news_note(view, after, view.instant(until), Sample.of(**sample))


def test_the_command_says_which_base_it_chose_and_that_the_news_starts_late(news_store):
    said = cli(news_store, "palm", "fit", "--asof", "2020-11-30", "--steps", 1).stderr
    assert "The base is tiny, because its cutoff, 2020-10-01, is the newest" in said
    assert "no news from 2020-10-02 to 2020-10-18. That is 17 of the 60 days" in said


def test_python_says_both_without_any_logging_set_up(news_store, caplog, monkeypatch):
    monkeypatch.setattr(logging.getLogger("palm"), "handlers", [caplog.handler])  # a command may have replaced them
    palm.fit(news_store.asof("2021-01-31"), head="ridge")
    warnings = " ".join(record.message for record in caplog.records if record.levelname == "WARNING")
    assert "The base is tiny" in warnings
    assert "no news from 2021-01-01 to 2021-01-31. That is 31 of the 105 days" in warnings


def test_the_reason_names_what_was_passed_over_and_nothing_from_the_future(news_store, tiny_gpt2):
    for name, cutoff in (("nothing-left", "2020-11-30"), ("future", "2020-12-01")):
        news_store.add_checkpoint(name, source=tiny_gpt2, cutoff=cutoff, suite=name)
    base, reason = newest_base(news_store.asof("2020-11-30"), None, Sample.of())
    assert base.name == "tiny"
    assert "Passed over, for lack of news after the cutoff: nothing-left." in reason
    assert "future" not in reason


def test_with_no_model_it_says_why_it_turns_to_gpt2_or_cannot(store):
    _, reason = newest_base(store.asof("2020-11-30"), None, Sample.of())
    assert reason.startswith("The base is gpt2, because no suitable model is registered")
    with pytest.raises(LookaheadError, match=r"up to 2018-12-31, and gpt2 is not eligible either.*--suite chronogpt"):
        newest_base(store.asof("2018-12-31"), None, Sample.of())


@pytest.fixture
def patchy(store):
    """A has news on each day of January and March 2020, and B on each day of February. 23:00 is the next day in UTC."""
    days = pd.date_range("2020-01-01", "2020-03-31")
    rows = [
        (f"{day:%F} 23:00-05:00" if day.month < 3 else f"{day:%F} 12:00Z", "B" if day.month == 2 else "A")
        for day in days
    ]
    store.ingest_articles(news(*rows))
    return store


@pytest.mark.parametrize(
    ("after", "until", "sample", "words"),
    [
        ("2019-12-17", "2020-03-31", {}, "no news from 2019-12-18 to 2019-12-31. That is 14 of the 105 days"),
        (None, "2020-04-14", {}, "no news from 2020-04-01 to 2020-04-14. That is 14 of the 105 days"),
        (None, "2020-03-31", {"tickers": "A"}, "chosen feeds and tickers from 2020-02-01 to 2020-02-29. That is 29 of"),
        ("2019-11-30", "2020-05-31", {}, "from 2020-04-01 to 2020-05-31, from 2019-12-01 to 2019-12-31. That is 92"),
    ],
)
def test_two_weeks_without_news_are_named(patchy, after, until, sample, words):
    assert words in note(patchy.asof("2020-12-31"), after, until, **sample)


def test_a_shorter_gap_or_an_empty_span_draws_no_remark(patchy):
    view = patchy.asof("2020-12-31")
    assert note(view, "2019-12-18", "2020-04-13") == note(view, "2020-06-30", "2020-12-31") == ""


def test_later_news_has_no_part_in_the_note(patchy):
    def noted(until):
        return note(patchy.asof("2020-04-30"), "2019-12-31", until)

    before = noted("2020-04-30")
    patchy.ingest_articles(news("2020-05-01 15:00Z", "2020-07-01 15:00Z"))
    assert noted("2020-04-30") == noted("2020-12-31") == before != ""
