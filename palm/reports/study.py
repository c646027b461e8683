"""A study's report: the finding first, then a section for each analysis that the study has the arms for."""

import json
from collections.abc import Callable, Iterator, Mapping
from dataclasses import asdict

import pandas as pd

from palm.columns import typeset
from palm.gains import about_the_reaction
from palm.models.settings import WORDINGS, Wording
from palm.reports import study_plots
from palm.reports.page import FOLD_ABOVE, Block, Callout, Page, Section
from palm.reports.study_finding import finding
from palm.reports.study_tables import DIFFERENCE, GAIN, marks, slopes, table
from palm.short_runs import few_days_note
from palm.studies import analyses, examples
from palm.studies.cells import CELL
from palm.studies.published import published
from palm.studies.results import Results
from palm.studies.spec import HEADLINE
from pitstore.terminal import count

Blocks = Iterator[Block]
DEPENDENCE = (
    "Checkpoints that are scored on the same days are not independent, so the Wilcoxon p, which treats them as if they "
    "were, overstates the evidence. Go by the bootstrap interval, which resamples whole months."
)


def study_page(results: Results) -> Page:
    results.measure_everything()
    parts = {"Finding": _finding, "Beside the published figures": _published}
    if not results.paired(results.headline).empty:
        parts |= {
            "The adapter's gain": _gain,
            "Does it read the news?": _reaction,
            "Staleness": _staleness,
            "Age of the base": _age,
            "Over time": _time,
            "What the adapter moves": _moves,
        }
    parts |= {
        "LoRA rank": _rank,
        "Continued pretraining": _pretraining,
        "Controls": _controls,
        "Sensitivity": _sensitivity,
        "Wordings": _wordings,
        "Settings chosen by validation": _validation,
        "One article, from prompt to IC": _example,
    }
    runs = results.status()[["base_run", "run"]].stack().dropna().unique().tolist()
    page = Page(f"Study: {results.spec.name}", _subtitle(results), _sections(results, parts), runs)
    opening = page.sections[0]
    opening.blocks = [*(Callout(caveat, "warning") for caveat in results.caveats(*results.variants)), *opening.blocks]
    if results.headline.is_lookahead:
        page.mark_lookahead()
    page.note_beside_sharpe(few_days_note(len(results.daily(results.headline))))
    if not results.view.slice.is_whole:
        page.mark_sliced(results.view.of_runs(runs).slice_note(), str(results.view.slice))
    page.sections += _sections(results, {"The articles": _panel, "What was run": _make_up})
    return page


def _sections(results: Results, parts: Mapping[str, Callable[[Results], Blocks]]) -> list[Section]:
    sections = [Section(title, list(part(results))) for title, part in parts.items()]
    return [section for section in sections if section.blocks]


def _subtitle(results: Results) -> str:
    """The news, the prices or the view may end before the window does."""
    settings = results.headline.settings
    show = results.view.show
    window = f"Decision date {show(settings.asof)}; the window ends {show(settings.until)}."
    days = results.daily(results.headline).index
    if days.empty:
        return window
    return f"{window} The trading days measured run from {days[0]:%Y-%m-%d} to {days[-1]:%Y-%m-%d}."


def _finding(results: Results) -> Blocks:
    gains = analyses.targets(results)
    if results.headline.is_lookahead:
        yield Callout(
            "LOOK-AHEAD. This study uses the paper's target, whose return can start before the article appeared. Its "
            "figures are for comparing with the paper; only the table's unmarked targets could have been traded.",
            "warning",
        )
    yield Callout(finding(gains, is_sliced=bool(results.view.slice_note())), "finding")
    age = _age_slope(analyses.staleness(results))
    if pd.notna(age["slope"]):
        yield (
            "Without an adapter, each further year of a checkpoint's age goes with a change of "
            f"{typeset(age['slope'], '+.5f')} in its IC (standard error {age['se']:.5f}, over "
            f"{count(int(age['checkpoints']), 'checkpoint')}). That error treats the checkpoints as independent, and "
            "so overstates the evidence."
        )
    status = results.status()["status"]
    unfinished = status[status.isin(["pending", "failed"])].value_counts()
    if not unfinished.empty:
        tally = " and ".join(f"{n:,} {name}" for name, n in unfinished.items())
        yield Callout(
            f"The study is not finished: of its {count(len(status), 'cell')}, {tally}. {CELL} "
            "Repeat its `palm study` command.",
            "warning",
        )
    if results.is_stale:
        yield Callout("The store's data has changed since this study ran. Run it again to take that in.")
    if results.headline.note:
        yield results.headline.note
    yield (
        "The IC is the rank correlation between a day's scores and the returns that followed, averaged over days. "
        "Returns are those of a long-short book, before costs. A gain is the figure with the adapter less that without "
        "it, and wins is the share of checkpoints that gain. The main variant is the study's top-level settings, "
        f"which the tables list as the arm {HEADLINE}; every other arm changes some of them."
    )
    if gains["checkpoints"].any():
        shown = "target checkpoints days base_ic ic ic_gain low high ic_wins return_gain sharpe_gain"
        yield from table("targets", gains, shown, "The same scores under each target, pooled over checkpoints.")
        if note := few_days_note(gains["days"].max()):
            yield Callout(note)


def _published(results: Results) -> Blocks:
    if results.spec.recipe == "authors":
        yield (
            "The published figures are those in the text of arXiv 2609.30316v1, for its sample of FNSPID and its 44 "
            "checkpoints. Ours are comparable only as far as this study's news and checkpoints are the same."
        )
        yield from table(
            "published", published(results), "quantity section published ours", "Blank: not in this study."
        )


def _gain(results: Results) -> Blocks:
    gains = analyses.paired_gain(results)
    every = analyses.every_checkpoint(results)
    shown = "suite checkpoints base_ic ic ic_gain low high p_bootstrap ic_wins p_wilcoxon"
    yield from table("gain", gains, shown, "The gain, by suite and pooled")
    yield DEPENDENCE
    shown = "suite base_annual_return annual_return return_gain return_wins base_sharpe sharpe sharpe_gain sharpe_wins"
    yield from table("gain-portfolio", gains, shown, "The gain of the long-short book.")
    yield study_plots.before_and_after(every.dropna(subset="ic_gain"))
    shown = "checkpoint cutoff staleness_years base_ic ic ic_gain return_gain sharpe_gain"
    yield from table("every-checkpoint", every, shown, "Every checkpoint", is_folded=len(every) > FOLD_ABOVE)


def _reaction(results: Results) -> Blocks:
    rows = analyses.reaction(results)
    if not rows.empty:
        yield about_the_reaction(results.headline.target)
        shown = "suite checkpoints base_reaction_ic reaction_ic reaction_ic_gain base_ic ic"
        yield from table(
            "reaction", rows, shown, "The IC with the reaction, not tradable, beside the IC with the forward return"
        )


def _staleness(results: Results) -> Blocks:
    fits = analyses.staleness(results)
    every = analyses.every_checkpoint(results)
    pooled = _age_slope(fits)
    yield "Does an older checkpoint, unadapted, score worse on the same window? A negative slope would say so."
    caption = (
        "Regressions on the checkpoint's age, pooled with a fixed effect for each suite. Their p-values treat "
        "checkpoints as independent, and so overstate the evidence"
    )
    yield from slopes("staleness", fits, caption)
    if pd.notna(pooled["slope"]):
        yield study_plots.staleness(every, pooled["slope"])


def _age_slope(fits: pd.DataFrame) -> pd.Series:
    return fits[fits["measure"] == "base_ic"].iloc[-1]  # the pooled row comes last


def _age(results: Results) -> Blocks:
    shown = "age checkpoints base_ic ic ic_gain low high ic_wins return_gain sharpe_gain"
    caption = "The main variant by the base's age at the decision date. The paper does not give its own age groups"
    yield from table("age-groups", analyses.age_groups(results), shown, caption)
    yield from slopes("age-regression", analyses.age_regression(results), "Adapted measures and gains against age")


def _time(results: Results) -> Blocks:
    days = analyses.cumulative_gain(results)
    yield study_plots.cumulative(days)
    yield from table("gain-by-year", analyses.gain_by_year(results), "year days ic_gain low high", "By calendar year.")


def _moves(results: Results) -> Blocks:
    articles = examples.moved_articles(results)
    words = examples.moved_words(results)
    caption = (
        f"The articles whose scores the adapter on {articles['checkpoint'].iloc[0]} changes most. "
        "Scores are in standard deviations of their own run."
    )
    yield from table("moved-articles", articles, "trading_date ticker text base_score score shift", caption)
    n = min(len(results.paired(results.headline)), examples.WORD_CHECKPOINTS)
    rule = (
        f"A word is listed if at least {examples.FEWEST_MENTIONS} scored articles contain it, the adapter shifts their "
        f"scores the same way on {count(n, 'checkpoint')}, and it is twice as common after the cutoffs as before."
    )
    if n < examples.WORD_CHECKPOINTS:
        rule += " That is too few checkpoints to rule out chance: the paper asks for four."
    if words.empty:
        rule += " No word qualifies, or the study has no news from before the cutoffs."
    yield rule
    if not words.empty:
        yield study_plots.words(words)
        yield from table(
            "moved-words", words, "word shift n_articles share_before share_after", "Words", is_folded=True
        )


def _rank(results: Results) -> Blocks:
    ranks = analyses.rank(results)
    if not ranks.empty:
        yield from _notes(results, "rank")
        yield study_plots.rank(ranks)
        is_pooled = ranks["suite"] == analyses.POOLED
        yield from table("rank", ranks[is_pooled], f"arm rank {GAIN}", "The gain at each LoRA rank, pooled.")
        if ranks["suite"].nunique() > 2:
            suites = ranks[~is_pooled].sort_values(["suite", "rank"])
            yield from table("rank-by-suite", suites, f"suite rank {GAIN}", "By suite", is_folded=True)


def _pretraining(results: Results) -> Blocks:
    if results.of_kind("continued_pretraining"):
        yield from _notes(results, "continued_pretraining")
        rows = analyses.continued_pretraining(results)
        if rows.empty:
            yield Callout("Too few checkpoints: this needs the newest eligible snapshot, and an older one adapted.")
            return
        shown = "suite update checkpoints cutoffs ic annual_return sharpe ic_gain return_gain sharpe_gain"
        caption = "The older snapshots as they are, the newest snapshot, and the older ones with an adapter."
        yield from table("continued-pretraining", rows, shown, caption)


def _controls(results: Results) -> Blocks:
    yield from _notes(results, "text", "vintages")
    rows = analyses.controls(results)
    if not rows.empty:
        yield (
            "Scrambled text keeps the words and loses what they say. Text from before the cutoff has the style of the "
            "news but nothing new. Text past the decision date includes the scored articles, so it is look-ahead."
        )
        yield from table("controls", rows, f"setting {GAIN}", "Adapters that read other text.")
        caption = "Against the main variant, on the same checkpoints. Go by the interval and not the Wilcoxon p"
        yield from table("controls-against-headline", rows, f"setting {DIFFERENCE} difference_p_wilcoxon", caption)
    rows = analyses.ineligible(results)
    if not rows.empty:
        caption = "Checkpoints with a cutoff after the decision date, unadapted: they may have read the scored news."
        yield from table("ineligible", rows, "checkpoint cutoff window base_ic eligible_ic base_sharpe", caption)


def _sensitivity(results: Results) -> Blocks:
    rows = analyses.sensitivity(results)
    if not rows.empty:
        yield "Each row changes what it names, and keeps the rest of the main variant's settings."
        drawn = rows.dropna(subset="ic_gain")
        if not drawn.empty:
            labelled = drawn.assign(setting=(marks(drawn) + " " + drawn["setting"]).str.strip())
            headline = results.paired(results.headline)["ic_gain"].mean()
            yield study_plots.intervals(
                labelled,
                headline,
                "The gain under each setting, with any 95% interval. The main variant's is over all its checkpoints.",
            )
        caption = "The last three columns compare a row with the main variant, on the checkpoints that both have."
        yield from table("sensitivity", rows, f"setting {GAIN} {DIFFERENCE}", caption)
        yield from _notes(results, "sensitivity")


def _wordings(results: Results) -> Blocks:
    rows = analyses.wordings(results)
    if not rows.empty:
        yield from _notes(results, "wording")
        for name in dict.fromkeys(variant.settings.wording for variant in results.of_kind("wording")):
            yield f"{name}: {', '.join(WORDINGS[name].up)} against {', '.join(WORDINGS[name].down)}."
        shown = "setting checkpoints base_ic ic ic_gain low high ic_wins return_gain sharpe_gain"
        yield from table("wordings", rows, shown, "The comparison under each set of direction words.")


def _validation(results: Results) -> Blocks:
    if results.of_kind("validate_from"):
        yield from _notes(results, "validate_from")
        candidates = analyses.validation(results)
        if candidates.empty:
            yield Callout("Too few checkpoints: none has every candidate measured on the validation window.")
            return
        yield (
            f"Each suite takes the settings with the best adapted IC on the news {candidates['validated_on'].iloc[0]}, "
            "counting only returns that were known by then. They are then fitted afresh as of the decision date."
        )
        yield from table("validated", analyses.validated_gain(results), f"suite setting {GAIN}", "On the test window.")
        shown = "suite setting validation_ic is_chosen checkpoints ic_gain low high"
        yield from table("validation", candidates, shown, "Every candidate", is_folded=len(candidates) > FOLD_ABOVE)


def _example(results: Results) -> Blocks:
    if results.view.slice.neutralize or results.view.slice.weight:
        return  # the scores would not be the log-odds, or the book not the paper's
    day = examples.worked_example(results)
    if day.empty:
        return
    last = day.iloc[-1]
    settings = results.headline.settings
    wording = Wording(settings.up, settings.down) if settings.up else WORDINGS[settings.wording]
    whole = results.paired(results.headline).set_index("checkpoint").loc[last["checkpoint"]]
    yield f"On {last['trading_date']:%Y-%m-%d}, the middle day of the window, {last['checkpoint']} reads this prompt:"
    yield Callout(last["prompt"], "quote")
    yield (
        f"The log-odds of {', '.join(wording.up)} against {', '.join(wording.down)} are "
        f"{typeset(last['base_score'], '+.3f')}, the lowest of that day's {count(len(day), 'article')}. "
        f"The next return was {typeset(last['forward_return'], '+.2%')}."
    )
    shown = "base_rank ticker text base_score score forward_return"
    yield from table("example", day.iloc[[0, 1, 2, -3, -2, -1]], shown, "That day's three highest and three lowest.")
    yield (
        f"The rank correlation of that day's scores and returns is {typeset(last['base_ic'], '+.4f')}, and its book "
        f"earns {typeset(last['base_portfolio_return'], '+.2%')}. With the adapter they are "
        f"{typeset(last['ic'], '+.4f')} and {typeset(last['portfolio_return'], '+.2%')}. The mean over "
        f"{whole['days']:,.0f} days is the checkpoint's IC: {typeset(whole['base_ic'], '+.5f')} unadapted, and "
        f"{typeset(whole['ic'], '+.5f')} adapted."
    )


def _panel(results: Results) -> Blocks:
    per_day = results.headline.settings.per_day
    caption = f"The sample: at most {per_day} articles on each trading date." if per_day else "Every article."
    shown = "part first_date last_date articles texts tickers days articles_a_day tickers_a_day no_return"
    yield from table("panel", examples.panel(results), shown, caption)


def _make_up(results: Results) -> Blocks:
    cells = results.status()
    settings = results.headline.settings
    document = dict(results.spec.document)
    defaults = asdict(settings.fit) | {name: getattr(settings, name) for name in ("per_day", "readout", "wording")}
    arms = document.pop("arms", {})
    rows = [
        {"arm": arm, "key": key, "value": json.dumps(value, ensure_ascii=False)}
        for arm, keys in ({HEADLINE: defaults | document} | arms).items()
        for key, value in keys.items()
        if key != "note"
    ]
    yield from table("settings", pd.DataFrame(rows), "arm key value", "The settings", is_folded=True)
    others = cells[cells["status"].isin(["skipped", "failed"])]
    if not others.empty:
        caption = f"{count(len(others), 'cell')} skipped or failed"
        yield from table(
            "not-done", others, "arm setting checkpoint status reason", caption, is_folded=len(others) > FOLD_ABOVE
        )
    caption = f"{count(len(cells), 'cell')}, with the runs that hold their scores. {CELL}"
    yield from table("cells", cells, "arm setting checkpoint status base_run run", caption, is_folded=True)


def _notes(results: Results, *kinds: str) -> Blocks:
    notes = {variant.arm: variant.note for variant in results.of_kind(*kinds) if variant.note}
    for arm, note in notes.items():
        yield f"{arm}: {note}" if len(notes) > 1 else note
