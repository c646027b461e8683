"""The steps of a history. Each does one thing to the store, and the same to the model.

A new kind of step is a function here and a line in STEPS. A new scorer needs only a `Call`, which `carry_out` checks.
"""

from collections.abc import Callable
from dataclasses import replace
from datetime import date, datetime, timedelta
from typing import NamedTuple

import pandas as pd
from histories import invariants, synthetic
from histories.clock import NOW, TICK, as_of, at, close, end_of, read_stamp
from histories.history import OUTSIDE, Killed
from histories.model import Article, Checkpoint, Delivery, Job, Run, Verdict
from histories.synthetic import BUSY_TRADING_DAYS, QUIET_DAYS, TICKERS

import palm
import pitstore

ZONES = ["America/New_York", "UTC"]
BASES = {"tiny": date(2020, 9, 18), "twin": date(2020, 9, 17), "later": date(2020, 9, 19)}  # all the same weights
PER_DAY, FEWEST_TEXTS = 3, 100
MONTH_END = end_of(date(2020, 11, 30))


def begin(history, weights):
    """Register the checkpoints, and ingest the first news and returns."""
    for name, cutoff in [*BASES.items(), (OUTSIDE, date(2020, 9, 18))]:
        history.store.add_checkpoint(name, source=None if name == OUTSIDE else weights, cutoff=cutoff)
        checkpoint = Checkpoint(history.catch_up(), name, end_of(cutoff), weights=name == OUTSIDE)
        history.update(registered=(*history.model.registered, checkpoint))
    for name in BASES:
        history.view().weights(name)  # until its first use, the store cannot tell that they are the same
    quiet = [synthetic.story(history, f"{day} {hour}:30") for day in QUIET_DAYS for hour in (10, 11, 12)]
    ingest(history, quiet, ZONES[0])
    history.files.clear()  # so that they are never corrected or withdrawn
    for zone in ZONES:
        ingest(history, [synthetic.story(history, synthetic.clock_stamp(history.random)) for _ in range(22)], zone)
    deliver_returns(history, [(ticker, day) for ticker in TICKERS for day in BUSY_TRADING_DAYS], None)
    settle(history)


# Ingests


def ingest(history, rows, zone, column=None):
    """Rows may have a time under `column`. Only the column "seen" is named by the user."""
    history.note(f"ingest articles in {zone}: {rows if len(rows) < 50 else len(rows)}")
    options = {"known_column": column} if column == "seen" else {}
    history.store.ingest_articles(pd.DataFrame(rows), timezone=zone, **options)
    load, deliveries = history.catch_up(), []
    for row in rows:
        stamp = read_stamp(row["published_at"], zone)
        article = Article(row["ticker"], row["title"], stamp if isinstance(stamp, datetime) else None)
        available_at = max(as_of(stamp), datetime.fromisoformat(row[column])) if column else as_of(stamp)
        deliveries.append(Delivery(load, "articles", article, available_at, is_named=bool(options)))
    history.files[load] = ([{name: row[name] for name in ("published_at", "ticker", "title")} for row in rows], zone)
    before = history.model.times
    history.update(deliveries=(*history.model.deliveries, *deliveries), data_load=load)
    moves = invariants.differences(before, history.model.times).values()
    return min((moment for move in moves for moment in move if moment), default=NOW)


def new_articles(history):
    """News of any day, so often a backfill. Some has a placeholder for a clock, and some is an old headline again."""
    random = history.random
    stamps = [synthetic.clock_stamp, synthetic.clock_stamp, synthetic.placeholder_stamp]
    rows = [synthetic.story(history, random.choice(stamps)(random)) for _ in range(random.randint(1, 8))]
    if random.random() < 0.3:
        title = f"Story {random.randint(1, history.n_stories)}"
        rows.append({"published_at": synthetic.clock_stamp(random), "ticker": "YEW", "title": title})
    return ingest(history, rows, random.choice(ZONES))


def _some_old_rows(history, most):
    rows, zone = history.files[history.random.choice(list(history.files))]
    return history.random.sample(rows, min(most, len(rows))), zone


def repeated_articles(history):
    return ingest(history, *_some_old_rows(history, 6)) if history.files else None


def corrected_articles(history):
    if not history.files:
        return None
    (rows, zone), column = _some_old_rows(history, 4), history.random.choice(["known_at", "updated", "seen"])
    times = [synthetic.known_time(history.random, as_of(read_stamp(row["published_at"], zone))) for row in rows]
    rows = [row | {column: moment.isoformat()} for row, moment in zip(rows, times, strict=True)]
    return ingest(history, rows, zone, column)


def rezoned_articles(history):
    """Take a file back, and ingest it again under the other time zone."""
    if history.files:
        load = history.random.choice(list(history.files))
        rows, zone = history.files[load]
        withdraw(history, load)
        settle(history)
        ingest(history, rows, ZONES[1 - ZONES.index(zone)])


def _deliver(history, kind, frame, own_times, column, write):
    """Ingest returns or outside scores. `own_times` says when each row is available if `column` does not delay it."""
    times = dict(own_times)
    if column:
        known = {key: synthetic.known_time(history.random, moment) for key, moment in own_times.items()}
        frame[column] = [moment.isoformat() for moment in known.values()]
        times = known if kind == "scores" else {key: max(known[key], own_times[key]) for key in known}
    elif kind == "scores":
        times = dict.fromkeys(times, at(QUIET_DAYS[0], 0))  # they follow their articles, wherever those move
    history.note(f"ingest {kind}: {frame.to_dict('records')}")
    write(frame, **({"known_column": column} if column == "seen" else {}))
    load, values = history.catch_up(), frame["score" if kind == "scores" else "ret"]
    deliveries = [
        Delivery(load, kind, key, moment, value, is_named=column == "seen")
        for (key, moment), value in zip(times.items(), values, strict=True)
    ]
    history.update(deliveries=(*history.model.deliveries, *deliveries))
    return min(own_times.values())


def deliver_returns(history, keys, column):
    frame = pd.DataFrame([(ticker, str(day), history.random.randint(-3, 3) / 128) for ticker, day in keys])
    frame.columns = ["ticker", "date", "ret"]

    def write(frame, **options):
        history.store.ingest_returns(frame, unit="fraction", **options)

    return _deliver(history, "returns", frame, {key: close(key[1]) for key in keys}, column, write)


def changed_returns(history):
    first = history.random.randrange(len(BUSY_TRADING_DAYS) - 1)
    keys = [(ticker, day) for ticker in history.random.sample(TICKERS, 2) for day in BUSY_TRADING_DAYS[first:][:2]]
    return deliver_returns(history, keys, history.random.choice([None, "known_at", "known_at", "seen"]))


def outside_scores(history):
    busy = [(article, moment) for article, moment in history.model.times.items() if moment.date() > QUIET_DAYS[-1]]
    times = dict(history.random.sample(busy[:12], min(6, len(busy))))
    if not times:
        return None
    frame = pd.DataFrame({"article_id": map(history.ids.get, times)})
    frame["score"] = [float(history.random.randint(1, 4)) for _ in times]

    def write(frame, **options):
        history.store.ingest_scores(frame, checkpoint=OUTSIDE, run=OUTSIDE, **options)

    return _deliver(history, "scores", frame, times, history.random.choice([None, "known_at", "seen"]), write)


# Probes and withdrawals


def probe(history):
    """Plant a verdict: a real probe needs years of text."""
    known = history.model.checkpoints()
    name = history.random.choice([name for name in known if name != OUTSIDE and not known[name].is_marked])
    verdict = history.random.choice(["contradicts", "contradicts", "contradicts", "cannot tell"])
    history.note(f"probe {name}: {verdict}")
    history.view(allow_lookahead=True).recorder.record_verdict(
        name, verdict, 0.001 if verdict == "contradicts" else None, {}
    )
    history.update(verdicts=(*history.model.verdicts, Verdict(history.catch_up(), name, verdict)))


def withdraw(history, load):
    history.note(f"withdraw {load}")
    history.store.withdraw(load)
    history.files.pop(load, None)
    history.model = history.model.without(load)
    history.update(data_load=history.catch_up())


def withdrawal(history):
    model = history.model
    loads = {*history.files, *(row.load for row in model.deliveries if row.kind != "articles")}
    loads |= {each.load for each in model.checkpoints().values() if each.parent}
    if loads:
        withdraw(history, history.random.choice(sorted(loads)))


def recovery(history):
    """Withdraw what taints a checkpoint: a verdict, the newest ingest of one of its texts, or the adapter itself."""
    model = history.model
    loads = [
        each.load for each in model.verdicts if each.verdict == "contradicts" and each.checkpoint in model.checkpoints()
    ]
    for checkpoint in model.checkpoints().values():
        late = set() if checkpoint.is_marked else model.texts_after_cutoff(checkpoint)
        if late:
            loads += [
                checkpoint.load,
                max(row.load for row in model.deliveries if row.kind == "articles" and row.key.text in late),
            ]
    if loads:
        withdraw(history, history.random.choice(loads))


# Fits, scores and walks


def _some_load(history):
    return history.random.choice(list(history.models)[-6:]) if history.random.random() < 0.25 else None


def _some_checkpoint(history, adapters_weight):
    known = [each for each in history.model.checkpoints().values() if each.name != OUTSIDE]
    weights = [adapters_weight if each.parent else 3 if each.name == "tiny" else 0.5 for each in known]
    return history.random.choices(known, weights)[0]


def _attempt(history, action, is_allowed, may_be_refused):
    """Returns whether the action ran to its end. One in five is killed, if it computes enough."""
    machine = history.machine
    machine.texts_read.clear()
    machine.fuse[:] = [*[False] * history.random.randint(0, 1), True] if history.random.random() < 0.2 else []
    try:
        action()
    except Killed:
        history.note("which was killed")
        history.reached["a killed job"] += 1
        return False
    except pitstore.PitstoreError as error:
        history.note(f"which was refused: {error}")
        history.require(may_be_refused or not is_allowed, "jobs", "a refusal without cause")
        history.reached["a refusal"] += 1
        return False
    history.require(is_allowed, "leak", "a job ran that should have been refused")
    return True


def _texts(history, seen, after, until, per_day):
    sample = seen.sample(until, per_day, history.ids)
    return frozenset(article.text for article, moment in sample.items() if moment > after)


def _add_adapter(history, name, parent, cutoff, texts, is_marked=False):
    loads = history.store.loads()
    load = int(loads[(loads["kind"] == "adapter") & (loads["summary"] == name)]["load"].max())
    adapter = Checkpoint(load, name, cutoff, (parent.weights, texts), parent.name, texts, is_marked)
    history.update(registered=(*history.model.registered, adapter))


def fit(history):
    random, parent, load = history.random, _some_checkpoint(history, 1), _some_load(history)
    when, per_day = synthetic.asof_time(random, BUSY_TRADING_DAYS[:4]), random.choice([None, None, PER_DAY])
    seen, asof, name = history.models.get(load, history.model), as_of(when), f"adapter-{len(history.log)}"
    is_marked, after = random.random() < 0.15, end_of(BASES["later"])
    until = asof + timedelta(days=2) if is_marked else None
    texts = _texts(history, seen, after, until or asof, per_day)
    history.note(f"fit {name} on {parent.name} as of {when}, load {load}, per_day {per_day}, until {until}")

    def action():
        view, options = (
            history.view(when, load, is_marked),
            {"after": after, "until": until, "per_day": per_day or "all"},
        )
        palm.fit(view, parent.name, name=name, steps=1, machine=history.machine, **options)

    is_allowed = parent.name in seen.eligible(asof, is_marked) and len(texts) >= FEWEST_TEXTS
    if _attempt(history, action, is_allowed, may_be_refused=_has_worsened(history, seen, parent.name, texts, asof)):
        history.require(set(history.machine.texts_read) <= {texts}, "leak", f"{name} read other texts than its view's")
        _add_adapter(history, name, parent, asof, texts, is_marked)
    history.catch_up()


def _has_worsened(history, seen, name, texts=frozenset(), cutoff=NOW):
    """A job pinned to an earlier load may be refused for what the store has learned since."""
    model = history.model
    has_moved = model.texts_after_cutoff(Checkpoint(0, "", cutoff, None, texts=texts))
    return bool(has_moved) or model.standings().get(name) != seen.standings().get(name)


class Call(NamedTuple):
    """A job that can be made, and made again, from any view."""

    description: str
    act: Callable  # takes the view
    checkpoint: str
    runs: list[Run]
    after: datetime
    until: datetime
    refits: tuple[datetime, ...] = ()  # of a walk


def score(history):
    random, checkpoint = history.random, _some_checkpoint(history, 8)
    per_day = random.choice([None, PER_DAY, PER_DAY])
    start = random.choice([end_of(QUIET_DAYS[-1]), as_of(synthetic.asof_time(random, BUSY_TRADING_DAYS[:3]))])
    after = max(start, checkpoint.cutoff)
    until = random.choice([None, None, as_of(synthetic.asof_time(random, BUSY_TRADING_DAYS[4:]))])
    _call(history, _score_call(history, checkpoint, after, until, per_day))


def _score_call(history, checkpoint, after, until, per_day):
    names = dict.fromkeys([checkpoint.name, history.model.lineage(checkpoint.name)[0].name])

    def act(view):
        palm.score(view, checkpoint.name, after=after, until=until, per_day=per_day or "all", machine=history.machine)

    description = f"score {checkpoint.name} in ({after}, {until}], per_day {per_day}"
    return Call(description, act, checkpoint.name, [Run(name, per_day) for name in names], after, until or NOW)


def score_as_news_comes(history):
    """Score a date at a time when the rest of its news will change its sample, and again when that has come."""
    model, per_day = history.model, PER_DAY - 1
    whole = model.sample(NOW, per_day, history.ids).keys()
    moments = [at(day, hour) for day in BUSY_TRADING_DAYS for hour in (9, 12)]
    too_soon = [moment for moment in moments if model.sample(moment, per_day, history.ids).keys() - whole]
    moment = history.random.choice(too_soon or moments)
    call = _score_call(history, model.checkpoints()["later"], end_of(QUIET_DAYS[-1]), None, per_day)
    carry_out(history, call, moment, None)
    settle(history)
    carry_out(history, call, moment.date(), None)


def walk(history):
    start, per_day = (
        as_of(synthetic.asof_time(history.random, BUSY_TRADING_DAYS[:2])),
        history.random.choice([None, PER_DAY]),
    )
    name = f"walk-{len(history.log)}"

    def act(view):
        options = {"name": name, "base": "tiny", "per_day": per_day or "all", "steps": 1}
        palm.walk(view, start, every="month", machine=history.machine, **options)

    runs = [Run(name, per_day), Run(f"{name}-base", per_day)]
    _call(history, Call(f"{name} from {start}, per_day {per_day}", act, "tiny", runs, start, NOW, (start, MONTH_END)))


def _call(history, call):
    history.calls.append(call)
    carry_out(history, call, synthetic.asof_time(history.random, BUSY_TRADING_DAYS[2:]), _some_load(history))


def repeat(history):
    calls = [call for call in history.calls[-3:] if call.checkpoint in history.model.checkpoints()]
    if calls:
        call = history.random.choice(calls)
        last_day = [job.asof for job in history.model.jobs if job.run in call.runs][-1].date()
        nearby = [day for day in BUSY_TRADING_DAYS if -1 <= (day - last_day).days <= 3]
        when = synthetic.asof_time(history.random, history.random.choice([nearby, nearby, BUSY_TRADING_DAYS]))
        carry_out(history, call, when, _some_load(history))


def carry_out(history, call, when, load):
    before, asof = history.model, as_of(when)
    seen = history.models.get(load, before)
    allow_lookahead = any(each.is_marked for each in before.lineage(call.checkpoint))
    history.note(f"{call.description}, as of {when}, load {load}")
    sample = seen.sample(asof, call.runs[0].per_day, history.ids)
    wanted = {
        article: max(cutoff for cutoff in (call.after, *call.refits) if cutoff < moment)
        for article, moment in sample.items()
        if call.after < moment <= call.until
    }
    pieces = [name for name in before.checkpoints() if name.startswith(f"{call.runs[0].name}-") and call.refits]
    has_tainted_piece = any(model.standings().get(name) == "tainted" for name in pieces for model in (before, seen))
    has_moved = seen.times != before.times
    is_finished = _attempt(
        history,
        lambda: call.act(history.view(when, load, allow_lookahead)),
        is_allowed=call.checkpoint in seen.eligible(asof, allow_lookahead),
        may_be_refused=not wanted or has_tainted_piece or has_moved or _has_worsened(history, seen, call.checkpoint),
    )

    history.catch_up()
    shown = history.look(history.view(allow_lookahead=True))
    for name in sorted(shown.checkpoints.keys() - before.checkpoints().keys()):
        _add_piece(history, call, seen, name, shown.checkpoints[name]["cutoff"])
    fitted = {each.texts for each in history.model.checkpoints().values()}
    history.require(set(history.machine.texts_read) <= fitted, "leak", "a walk read other texts than its view's")

    jobs = [Job(run, asof, seen, call.after, call.until, wanted, is_finished) for run in call.runs]
    for job in jobs:
        invariants.check_job(history, job, shown, _frozen_until(before, call))
    changed = invariants.differences(before.scores, shown.values())
    strays = {run for run, _ in changed} - set(call.runs)
    history.require(not strays, "closed", f"the job changed other runs: {strays}")
    invariants.check_open_date_stays(history, jobs[0], before.load)
    drawn_at = before.drawn_at | dict.fromkeys(changed, asof)
    history.update(jobs=(*before.jobs, *jobs), scores=shown.values(), drawn_at=drawn_at)


def _add_piece(history, call, seen, name, cutoff):
    model, prefix = history.model, f"{call.runs[0].name}-"
    history.require(cutoff in call.refits, "jobs", f"{name} has the cutoff {cutoff}")
    is_refit = any(each.name.startswith(prefix) and each.cutoff == cutoff for each in model.checkpoints().values())
    history.require(not is_refit, "closed", f"the walk fitted its adapter of {cutoff} again")
    base = model.checkpoints()[call.checkpoint]
    _add_adapter(history, name, base, cutoff, _texts(history, seen, base.cutoff, cutoff, call.runs[0].per_day))


def _frozen_until(model, call):
    """A walk never rescores a period once the next one has begun, unless the period's adapter was withdrawn."""
    cutoffs = {
        model.checkpoints()[score.checkpoint].cutoff for (run, _), score in model.scores.items() if run == call.runs[0]
    }
    return MONTH_END if call.refits and cutoffs == set(call.refits) else None


STEPS = {
    new_articles: 3,
    repeated_articles: 1,
    corrected_articles: 3,
    rezoned_articles: 1.5,
    changed_returns: 1,
    outside_scores: 1.5,
    probe: 1,
    withdrawal: 1.5,
    recovery: 4,
    fit: 2,
    score: 2,
    walk: 1,
    repeat: 4,
}


def settle(history):
    """Check that the scores changed only as they may, and keep the model of this load."""
    shown = history.look(history.view(allow_lookahead=True))
    scores = shown.values()
    previous = history.models[max(history.models)] if history.models else history.model
    invariants.check_scores_stay(history, replace(previous, scores=history.model.scores), scores)
    history.update(
        scores=scores, drawn_at={key: moment for key, moment in history.model.drawn_at.items() if key in scores}
    )
    history.models[history.model.load] = history.model
    invariants.check_view(history, NOW, allow_lookahead=True, shown=shown)


def play(history, weights, n_steps):
    """Most of what can go wrong takes an adapter and a run, so every history starts by trying for those."""
    begin(history, weights)
    for choices in [{fit: 1}, {score: 2, walk: 1}, *[STEPS] * n_steps, {score_as_news_comes: 1}]:
        take_step(history, choices)


def take_step(history, choices):
    """Take one of these steps, and check everything. An ingest returns the earliest time that it can have changed."""
    before, n_lines = history.model, len(history.log)
    while len(history.log) == n_lines:  # a step that finds nothing to act on does nothing
        [step] = history.random.choices(list(choices), list(choices.values()))
        earliest = step(history)
    settle(history)
    _count_changes_of_standing(history, before)

    if earliest:
        invariants.check_unchanged_before(history, earliest - TICK, before.load)
    if set(history.model.standings().values()) != {"clean"}:
        invariants.check_view(history, NOW)
    when = history.random.choice([synthetic.asof_time(history.random), *(job.asof for job in history.model.jobs[-1:])])
    invariants.check_view(history, when, _some_load(history), allow_lookahead=history.random.random() < 0.3)
    invariants.check_audit(history)


def _count_changes_of_standing(history, before):
    model = history.model
    for name, (old, new) in invariants.differences(before.standings(), model.standings()).items():
        if new == "tainted":
            is_by_probe = any(map(model.is_contradicted, model.lineage(name)))
            history.reached["a taint by probe" if is_by_probe else "a taint by text"] += 1
        elif (old, new) == ("tainted", "clean"):
            history.reached["a recovery"] += 1
