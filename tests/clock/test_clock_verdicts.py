"""The command, its advice, its record, and who repeats it. The data is SYNTHETIC."""

import json
import shlex

import pytest
from support import cli, rows

import palm
from benchmarks import clock_cases as cases
from pitstore import Audit

FINDING = "The timestamps of the feed wire are EARLY, by about 4 hours."


def load(store, news, file, *options):
    news.to_csv(file, index=False)
    assert cli(store, "pitstore", "ingest", "articles", file, "--feed", "wire", *options).exit_code == 0


def follow(store, text, sentence="To correct"):
    """Run the commands that a sentence of the probe's message introduces."""
    for line in text[text.index(sentence) :].splitlines()[1:]:
        if not line.startswith("  pitstore"):
            break
        result = cli(store, *shlex.split(line))
        assert result.exit_code == 0, result.output


def verdicts(view):
    return rows(view, "select feed, verdict from clock_verdicts order by feed")


def stamps(store):
    return sorted(store.asof().articles()["available_at"])


def test_an_early_feed_from_alarm_to_correction(priced, wire, tmp_path):
    load(priced, cases.earlier(wire, 4), tmp_path / "my news.csv")
    priced.ingest_articles(wire[:30].assign(title=wire["title"] + " again"), feed="other")
    priced.add_checkpoint("outside", cutoff="2020-01-01")
    articles = priced.asof().articles()
    for feed, own in articles.groupby("feed"):
        priced.ingest_scores(own[["article_id"]][:5].assign(score=range(5)), checkpoint="outside", run=f"on-{feed}")

    n_loads, audit = len(priced.loads()), cli(priced, "pitstore", "audit", "--json")
    assert (audit.exit_code, len(priced.loads())) == (1, n_loads)
    assert [breach[: len(FINDING)] for breach in json.loads(audit.stdout)["breaches"]] == [FINDING]
    assert priced.asof().assess("on-wire").caveats == []

    probe = cli(priced, "pitstore", "probe")
    assert (probe.exit_code, probe.stdout[: len(FINDING)]) == (3, FINDING)
    assert all(part in probe.stdout for part in ("2-4 h before", "~ the open or the close ~", "in synthetic story"))
    assert verdicts(priced.asof()) == [("other", "cannot tell"), ("wire", "early")]
    assert verdicts(priced.asof("2021-03-01")) == verdicts(priced.asof(load=n_loads - 1)) == []
    assert priced.asof().assess("on-other").caveats == []
    [caveat] = priced.asof().assess(["on-other", "on-wire"]).caveats
    assert (caveat.run, str(caveat)[: len(FINDING)]) == ("on-wire", FINDING)
    page = palm.report(priced, "on-wire", output=tmp_path / "run.html").read_text()
    assert page.index(FINDING) < page.index("audit FAILED")
    assert page.count(FINDING) == 2  # first, and among the audit's breaches

    follow(priced, probe.stdout)
    assert verdicts(priced.asof()) == [("other", "cannot tell")]
    assert priced.asof().assess("on-wire").caveats == []
    assert cli(priced, "pitstore", "probe", "--feed", "wire").exit_code == 0


def test_palm_score_repeats_a_verdict_until_it_is_withdrawn(priced, wire, tiny_gpt2):
    cases.ingest_news(priced, cases.earlier(wire, 4))
    priced.add_checkpoint("tiny", source=tiny_gpt2, cutoff="2021-06-20")
    priced.asof().probe()
    number = priced.loads()["load"].max()
    assert str(palm.score(priced.asof(), "tiny", per_day=2)).startswith(FINDING)

    assert priced.asof("2021-01-20").probe().verdict == "cannot tell"
    assert verdicts(priced.asof()) == [("wire", "early")]
    priced.withdraw(int(number))
    assert verdicts(priced.asof()) == [("wire", "cannot tell")]


def test_a_verdict_follows_the_stamps_and_not_their_load(priced, wire):
    early = cases.earlier(wire, 4)
    cases.ingest_news(priced, early)
    number = int(priced.loads()["load"].max())
    priced.asof().probe()
    priced.withdraw(number)
    assert verdicts(priced.asof()) == []
    cases.ingest_news(priced, early)
    assert verdicts(priced.asof()) == [("wire", "early")]


def test_one_publisher_is_delayed_on_top_of_an_earlier_delay(priced, wire, tmp_path):
    news = cases.earlier(cases.earlier(wire, 4, "Bugle"), 0.5).replace({"publisher": {"Bugle": "The Bugle"}})
    load(priced, news.rename(columns={"publisher": "outlet"}), tmp_path / "news.csv", "--delay", "30min")
    again = ["ingest", "articles", tmp_path / "news.csv", "--feed", "wire", "--keep", "publisher=outlet"]
    cli(priced, "pitstore", *again, "--delay", "30min")
    follow(priced, cli(priced, "pitstore", "probe").stdout)
    found = priced.asof().sql("select text as title, available_at from articles").merge(wire)
    hours_late = (found["available_at"] - found["published_at"]) / cases.HOUR
    assert set(hours_late[found["publisher"] != "Bugle"]) == {0}
    assert set(hours_late[found["publisher"] == "Bugle"]) in ({0}, {1})  # the advice errs late


@pytest.mark.parametrize(("spelling", "options"), [("%FT%TZ", []), ("%F %T", ["--timezone", "UTC"])])
def test_a_local_clock_taken_for_utc_is_read_again_in_its_zone(priced, wire, tmp_path, spelling, options):
    clocks = wire["published_at"].dt.tz_convert(cases.ZONE).dt.strftime(spelling)
    load(priced, wire.assign(published_at=clocks), tmp_path / "news.csv", *options)
    follow(priced, cli(priced, "pitstore", "probe").stdout, "If the file's times")
    assert stamps(priced) == sorted(wire["published_at"])


def test_a_dataframe_gets_a_python_call(priced, wire):
    priced.ingest_articles(cases.earlier(wire, 4), feed="wire")
    result = priced.asof().probe(record=False)
    assert result.commands == []
    assert "repeat its `ingest_articles` call with delay=['4h']" in str(result)


@pytest.mark.parametrize(
    ("options", "code", "message"),
    [([], 4, "there are no articles"), (["--feed", "wires"], 1, "There is no feed named 'wires'")],
)
def test_nothing_to_test(store, options, code, message):
    result = cli(store, "pitstore", "probe", *options)
    assert (result.exit_code, message in result.output) == (code, True)


def test_the_audits_finding_displaces_no_warning_on_another_feed():
    audit = Audit("store", 1, feeds=[{"feed": "wire", "clock": "early", "finding": FINDING}])
    assert audit.supersedes(FINDING.replace("4 hours", "5 hours"))
    assert not audit.supersedes(FINDING.replace("wire", "wire 2"))
