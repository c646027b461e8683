import base64
import re
from xml.etree import ElementTree

import exchange_calendars
import pandas as pd
import pytest
from support import cli

from palm.reports import report
from palm.reports.desk import alphalens_frame
from palm.reports.page import Page, PageTable, Section
from palm.reports.tear_sheet import tear_sheet
from pitstore import InputError


def plots(html):
    return [ElementTree.fromstring(base64.b64decode(data)) for data in re.findall(r"base64,([^\"]+)", html)]


def test_the_page_shows_the_views_numbers_at_the_cost_asked_for(market, tmp_path):
    page, factor = tmp_path / "sheet.html", tmp_path / "factor.parquet"
    options = "--cost-bps", 2.5, "--output", page, "--alphalens", factor
    result = cli(market.store, "palm", "report", market.run, *options)
    assert (result.exit_code, result.stdout) == (0, f"{page}\n")
    html, view = page.read_text(), market.store.asof().with_cost(2.5)
    row = view.sql("from desk_summary where run = ? and unit = 'article'", [market.run]).iloc[0]
    assert f"{row['net_annual_return']:+.1%} after 2.5 bp".replace("-", "−") in html
    printed = " ".join(result.stderr.split())
    parts = ["is declared", "Does it read the news?", "Can I trade it?", f"{row['net_annual_return']:+.1%} after 2.5 bp", "Can I believe it?"]  # fmt: skip
    assert sorted(parts, key=printed.index) == parts
    assert len(plots(html)) == 8
    assert "<b>" not in html and "signal &lt;b&gt;$x$" in html
    pd.testing.assert_frame_equal(pd.read_parquet(factor), alphalens_frame(view, market.run))


@pytest.mark.parametrize(
    ("asof", "words"),
    [
        ("2021-01-03", "no scores"),
        ("2021-01-04", "No trading day can be measured yet"),
        ("2021-01-05", "1 day (too few days to judge)"),
    ],
)
def test_a_run_that_has_hardly_begun(market, asof, words):
    assert words in tear_sheet(market.store.asof(asof), market.run).html()


# Swapping the first two of ten ranks gives Spearman's 1 - 6 * 2 / 990, whose mean over the days is not exact.
@pytest.mark.parametrize(("first_two", "ic"), [((0, 1), "+1.0000"), ((1, 0), "+0.9879")])
@pytest.mark.slow
def test_an_ic_that_never_varies_is_not_blamed_on_too_few_days(market, fill, first_two, ic):
    days = exchange_calendars.get_calendar("XNYS", start="2021-01-04", end="2021-12-31").sessions[:125]
    rows = pd.MultiIndex.from_product([days, range(10)], names=["date", "score"]).to_frame(index=False)
    rows["ticker"] = "T" + rows["score"].astype(str)
    moves = rows["score"].replace(dict(enumerate(first_two))) / 100
    returns = rows[["date", "ticker"]].assign(close_close=moves, open_close=moves)
    articles = rows.rename(columns={"date": "trading_date"}).assign(title="story " + rows.index.astype(str))
    suspect, declared, _, finding, belief, *_ = (
        tear_sheet(fill(articles, returns).asof(), market.run).sections[0].blocks
    )
    assert ("is SUSPECT" in suspect.text, "is declared" in declared.text) == (True, True)
    assert belief.text.startswith("Not as it stands: see the warning above.")
    assert finding.lead == "Can I trade it? These figures cannot say: see the warning above."
    assert finding.text.startswith(f"The IC is {ic} over 124 days (the same on every day, so there is no variance")


def test_too_few_tickers_leave_the_sections_by_article(market, fill):
    store = fill(market.articles.assign(ticker=market.articles["ticker"].clip(upper="T04"))[:150], market.returns)
    titles = [section.title for section in tear_sheet(store.asof(), market.run).sections]
    assert titles == [
        "Summary",
        "Reaction and drift",
        "IC over time",
        "Turnover and costs",
        "The largest returns",
        "Coverage",
    ]


def test_look_ahead_and_a_contradicted_cutoff_head_the_page(market, fill):
    store = fill(market.articles[:10], market.returns[:1])
    store.asof().recorder.record_verdict("outside", "contradicts", 0.001, {})
    first, second, *_ = tear_sheet(store.asof(target="paper", allow_lookahead=True), market.run).sections[0].blocks
    assert "contradicts the cutoff of outside" in first.text
    assert "LOOK-AHEAD" in second.text


@pytest.mark.parametrize("target", ["paper", "close-close"])
def test_look_ahead_is_never_called_tradable_and_stays_marked_once_exported(market, target):
    page = tear_sheet(market.store.asof("2021-01-20", target=target, allow_lookahead=True), market.run)
    is_lookahead = target == "paper"
    assert ("Can I trade it? These figures cannot say" in page.html()) == is_lookahead
    assert {"LOOK-AHEAD" in table.latex() for table in page.tables()} == {is_lookahead}
    assert {bool(table.frame.get("is_lookahead", pd.Series()).any()) for table in page.tables()} == {is_lookahead}


def test_marking_look_ahead_leaves_the_safe_rows_of_a_table_unmarked():
    flags = {"plain": {}, "mixed": {"is_lookahead": [True, False]}, "all": {"is_lookahead": True}}
    tables = [PageTable(name, pd.DataFrame({"ic": [0.1, 0.2]} | own), caption=name) for name, own in flags.items()]
    Page("", sections=[Section("", tables)]).mark_lookahead()
    assert [table.caption for table in tables] == ["LOOK-AHEAD. plain", "mixed", "LOOK-AHEAD. all"]
    assert [table.frame["is_lookahead"].sum() for table in tables] == [2, 1, 2]


def test_a_run_is_shown_beside_its_base(market, fill):
    view = fill(market.articles[:150], market.returns).asof()
    base = view.plan_run("base", "outside", {}, "2021-01-01")
    own = view.plan_run("own", "outside", {}, "2021-01-01", base)
    scores = view.sql("select article_id, score from scores where run = ?", [market.run])
    view.record_scores(base, "outside", scores.assign(score=-scores["score"]))
    view.record_scores(own, "outside", scores)
    page = tear_sheet(view, "own")
    tables = {table.name: table.frame for table in page.tables()}
    assert "".join(table.latex() for table in page.tables()).replace("–", "--").isascii()  # what pdflatex can set
    assert page.runs == ["own", "base"]
    assert tables["gain"]["ic_gain"][0] == pytest.approx(2 * tables["summary"]["ic"][0])
    assert "The 95% interval is a t interval over days." in page.html()
    assert "base run, before costs" in "".join(plots(page.html())[0].itertext())


def test_the_base_is_compounded_over_the_runs_own_days(market, fill):
    days = market.days[:6]
    rows = pd.MultiIndex.from_product([days, range(8)], names=["date", "score"]).to_frame(index=False)
    rows["ticker"] = "T" + rows["score"].astype(str)
    moves = (rows["score"] >= 4).map({True: 0.1, False: -0.1})  # the book earns 10% on every day
    articles = rows.rename(columns={"date": "trading_date"}).assign(title="story " + rows.index.astype(str))
    view = fill(articles, rows[["date", "ticker"]].assign(close_close=moves, open_close=moves)).asof()
    scores = view.sql("select article_id, score, trading_date from scores where run = ?", [market.run])
    base = view.plan_run("base", "outside", {}, "2021-01-01")
    own = view.plan_run("own", "outside", {}, "2021-01-01", base)
    for run, places in ((base, [0, 1, 2, 4]), (own, [1, 3, 4])):
        view.record_scores(run, "outside", scores[scores["trading_date"].isin(days[places])][["article_id", "score"]])
    found = view.sql("from daily_base_book where run = 'own' order by trading_date")
    assert found["base_cumulative_return"].tolist() == pytest.approx([0.1, float("nan"), 0.21], nan_ok=True)


def test_refusals(market):
    with pytest.raises(InputError, match="no run named 'nope'"):
        tear_sheet(market.store.asof(), "nope")
    with pytest.raises(InputError, match="basis points"):
        tear_sheet(market.store.asof(), market.run, cost_bps=-1)
    with pytest.raises(InputError, match="pass the store"):
        report(market.store.asof(), market.run)


def test_alphalens_reads_the_export(market):
    performance = pytest.importorskip("alphalens.performance")
    view = market.store.asof()
    frame = alphalens_frame(view, market.run)
    assert list(frame) == ["1D", "5D", "10D", "20D", "factor", "factor_quantile"]
    ic = performance.factor_information_coefficient(frame)["1D"].dropna()
    own = view.sql("from daily_horizon_ic where run = ? and horizon = 1 order by trading_date", [market.run])
    assert ic.tolist() == pytest.approx(own["ic"].tolist())


@pytest.mark.slow
def test_agreement_with_alphalens_on_the_real_panel(store, shared_data):
    pytest.importorskip("alphalens")
    from benchmarks.tear_sheet import add_word_list_run, alphalens_input, disagreement

    store.ingest_fnspid(shared_data / "panel", start="2023-01-01")
    add_word_list_run(store, "2023-01-01")
    given = alphalens_input(store.asof(), shared_data / "panel")
    for horizon in (1, 10):
        days, *differences = disagreement(store.asof(), *given, horizon)
        assert days > 230
        assert all(difference < 1e-10 for difference in differences)
