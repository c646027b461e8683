"""Each analysis against what `planted_skill` put in, and against scipy on the raw scores."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.stats import linregress, spearmanr
from studies.study_kit import ASOF, HOSTILE, NEW_WORD, UNTIL, corpus

from palm.studies import analyses, examples


def daily_ic(view, run):
    scores = view.of_runs([run]).sql("from scores where forward_return is not null")
    return scores.groupby("trading_date").apply(lambda day: spearmanr(day["score"], day["forward_return"]).statistic)


def test_one_checkpoints_row_equals_a_calculation_from_its_scores(planted):
    row = analyses.every_checkpoint(planted.results).set_index("checkpoint").loc["beta-2015"]
    own, base = (daily_ic(planted.store.asof(), row[name]) for name in ("run", "base_run"))
    assert (row["ic"], row["base_ic"], row["ic_gain"]) == pytest.approx((own.mean(), base.mean(), (own - base).mean()))
    assert (str(own.index[0].date()), str(own.index[-1].date())) == ("2020-12-01", UNTIL)
    assert row["staleness_years"] == pytest.approx(4 + 11 / 12, abs=0.01)
    assert planted.results.daily(planted.results.headline)["beta-2015"].to_numpy() == pytest.approx(own - base)


def test_the_planted_gain_is_found_in_each_suite_and_pooled(planted):
    gains = analyses.paired_gain(planted.results).set_index("suite")
    assert gains["checkpoints"].to_dict() == {"alpha": 4, "beta": 4, "pooled": 8}
    assert (gains["low"] > 0).all()
    assert gains.loc["pooled", ["ic_wins", "p_wilcoxon"]].tolist() == [1, 2 / 2**8]
    assert np.isnan(gains.loc["alpha", "p_wilcoxon"])
    assert gains.loc["pooled", "ic_gain"] == pytest.approx(analyses.every_checkpoint(planted.results)["ic_gain"].mean())


def test_the_gain_shows_only_under_the_targets_that_it_was_planted_in(planted):
    gains = analyses.targets(planted.results).set_index("target")
    assert gains["is_lookahead"].to_dict() == {"close-close": False, "open-close": False, "paper": True}
    assert gains.loc["close-close", "low"] > 0
    assert gains.loc["open-close", "low"] < 0 < gains.loc["open-close", "high"]


def test_staleness_shows_in_the_suite_that_decays_and_not_in_the_other(planted):
    slopes = analyses.staleness(planted.results).set_index(["suite", "measure"])
    alpha = analyses.every_checkpoint(planted.results).query("suite == 'alpha'")
    for measure in ("base_ic", "base_annual_return", "base_sharpe"):
        expected = linregress(alpha["staleness_years"], alpha[measure])
        assert slopes.loc[("alpha", measure), ["slope", "p"]].tolist() == pytest.approx(
            [expected.slope, expected.pvalue]
        )
        assert expected.slope < 0
    assert slopes.loc[("alpha", "base_ic"), "p"] < 0.05 < slopes.loc[("beta", "base_ic"), "p"]
    assert slopes.loc[("pooled", "base_ic"), "checkpoints"] == 8


def test_age_in_groups_and_as_a_regression(planted):
    groups, every = analyses.age_groups(planted.results), analyses.every_checkpoint(planted.results)
    assert groups[["age", "checkpoints"]].to_numpy().tolist() == [["under 5 years", 5], ["5 to 10 years", 3]]
    assert groups["ic"][1] == pytest.approx(every[every["cutoff"] < "2015"]["ic"].mean())
    assert analyses.age_regression(planted.results).set_index("measure").loc["ic", "slope"] < 0


def test_the_years_and_the_running_total_add_up_to_the_gain(planted):
    pooled, years = analyses.paired_gain(planted.results).iloc[-1], analyses.gain_by_year(planted.results)
    total = pooled["ic_gain"] * pooled["days"]
    assert years["year"].tolist() == [2020, 2021]
    assert (years["ic_gain"] * years["days"]).sum() == pytest.approx(total)
    assert analyses.cumulative_gain(planted.results)["cumulative"].iloc[-1] == pytest.approx(total)


def test_scrambled_words_gain_nothing_and_lose_to_the_headline(planted):
    [control] = analyses.controls(planted.results).itertuples()
    assert control.ic_gain < 0.01
    assert control.difference_high < 0


def test_rank_follows_the_planted_order(planted):
    ranks = analyses.rank(planted.results).sort_values("ic_gain").groupby("suite")["rank"].agg(list)
    assert ranks.to_dict() == {"alpha": [4, 2, 8], "pooled": [4, 2, 8]}


def test_a_wording_with_the_opposite_sense_has_the_opposite_ic(planted):
    paper, verbs = analyses.wordings(planted.results)["ic"]
    assert paper > 0.1
    assert verbs == pytest.approx(-paper)


def test_continued_pretraining_sets_the_newest_snapshot_against_the_older_ones(planted):
    rows = analyses.continued_pretraining(planted.results).set_index("update")
    alpha = analyses.every_checkpoint(planted.results).query("suite == 'alpha'")
    older, newest = alpha[alpha["cutoff"] < "2019"], alpha.iloc[-1]
    assert rows["ic"].tolist() == pytest.approx([older["base_ic"].mean(), newest["base_ic"], older["ic"].mean()])
    assert rows.loc["continued pretraining", "ic_gain"] == pytest.approx(newest["base_ic"] - older["base_ic"].mean())


def test_validation_chooses_what_was_best_then_although_the_other_is_better_later(planted):
    candidates = analyses.validation(planted.results).set_index("setting")
    assert candidates["is_chosen"].to_dict() == {"rank = 4": True, "rank = 8": False}
    assert candidates["ic_gain"].idxmax() == "rank = 8"
    assert analyses.validated_gain(planted.results)["ic_gain"].tolist() == [candidates.loc["rank = 4", "ic_gain"]]


def test_validation_counts_no_return_that_ends_after_the_decision_date(planted):
    trial = next(variant for variant in planted.results.variants if variant.is_validation)
    with_hindsight = daily_ic(planted.store.asof(), planted.results.cells[trial]["run"][0])
    assert str(with_hindsight.index[-1].date()) == ASOF  # that day's return ends on 1 December
    assert analyses.validation(planted.results)["validation_ic"][0] == pytest.approx(with_hindsight[:-1].mean())


def test_the_planted_article_and_word_move_most(planted):
    articles, words = examples.moved_articles(planted.results), examples.moved_words(planted.results)
    assert (articles["checkpoint"][0], articles["text"][0]) == ("beta-2015", f"{HOSTILE} holds")
    assert words["word"].tolist() == [NEW_WORD]  # the tones move too, but are no newer than the cutoffs
    assert words["shift"][0] < -0.8
    assert (words["checkpoints"][0], words["share_before"][0]) == (4, 0)


def test_the_worked_example_leads_from_a_prompt_to_its_days_ic(planted):
    day = examples.worked_example(planted.results)
    first = day.iloc[0]
    assert first["prompt"].startswith(f"News about {first['ticker']}: {first['text']}\nFollowing this news")
    assert (first["checkpoint"], len(day)) == ("alpha-2019", 12)
    assert first["base_ic"] == pytest.approx(spearmanr(day["base_score"], day["forward_return"]).statistic)


def test_the_panel_counts_each_side_of_the_decision_date(planted):
    days = corpus()[0]["published_at"].dt.normalize()
    expected = [5 + (days <= ASOF).sum(), days.between(pd.Timestamp(ASOF), UNTIL, inclusive="right").sum()]
    panel = examples.panel(planted.results)
    assert panel["articles"].tolist() == expected
    assert panel["tickers_a_day"].tolist() == [12, 12]


def test_no_join_of_the_ic_has_more_rows_than_there_are_scores(planted):
    """On this store, the optimiser would rather pair each score with every return of its ticker."""

    def joins(step):
        if "JOIN" in step.get("type", ""):
            yield step["intermediate_rows"]
        for child in step.get("children", []):
            yield from joins(child)

    view = planted.store.asof()
    with view._vantage.connect("daily_ic") as connection:
        [(_, plan)] = connection.execute("explain (analyze, format json) from daily_ic").fetchall()
    [top] = json.loads(plan)["operator"]
    assert max(joins(top)) == len(view.sql("from scores"))
