"""What a store covers as of a time, at a glance."""

from dataclasses import dataclass
from datetime import datetime

from pitstore.reading.vantage import Vantage
from pitstore.registry import checkpoints
from pitstore.registry.checkpoints import Checkpoint
from pitstore.storage.database import records
from pitstore.terminal import count, grid

# An article has "no return" only once that return is overdue.
FEEDS = """
    select
        feed,
        count(*) as articles,
        count(distinct ticker) as tickers,
        min(available_at) as first_at,
        max(available_at) as last_at,
        avg(is_date_only::integer) as date_only,
        avg((forward_return is null and return_due_at <= as_of())::integer) as no_return
    from _dated(_articles, _target())
    left join _target_returns using (ticker, return_date)
    group by feed
    order by feed
"""
RETURNS = """
    select count(*) as returns, count(distinct ticker) as tickers, min(end_date) as first, max(end_date) as last
    from _returns
"""
RUNS = "select name as run, checkpoint, is_lookahead from _runs order by name"


@dataclass(frozen=True, repr=False)
class Status:
    """`feeds` and `runs` hold a dict each; `date_only` and `no_return` are fractions of a feed's articles."""

    feeds: list[dict]
    returns: dict
    checkpoints: list[Checkpoint]
    runs: list[dict]
    _vantage: Vantage

    def __repr__(self) -> str:
        vantage, returns = self._vantage, self.returns

        def day(moment: datetime) -> str:
            return f"{moment.astimezone(vantage.zone):%Y-%m-%d}"

        feeds = [
            [
                *(
                    row["feed"],
                    f"{row['articles']:,}",
                    f"{row['tickers']:,}",
                    day(row["first_at"]),
                    day(row["last_at"]),
                ),
                *(f"{row['date_only']:.1%}", f"{row['no_return']:.1%}"),
            ]
            for row in self.feeds
        ]
        eligible = [
            [model.name, model.parent or "", vantage.show(model.cutoff), "look-ahead" * model.is_lookahead]
            for model in self.checkpoints
        ]
        sections = [
            f"As of {vantage.show(vantage.asof)} ({vantage.zone.key}), under the {vantage.target} target",
            grid(["feed", "articles", "tickers", "first", "last", "date-only", "no return"], feeds)
            if feeds
            else "No articles. Add some with `pitstore ingest fnspid` or `pitstore ingest articles`.",
            f"{count(returns['returns'], 'return')} for {count(returns['tickers'], 'ticker')}, "
            f"{returns['first']} to {returns['last']}"
            if returns["returns"]
            else "No returns. Add some with `pitstore ingest prices`.",
            grid(["eligible checkpoint", "parent", "cutoff", ""], eligible) if eligible else "No eligible checkpoint.",
            "Runs: " + (", ".join(row["run"] + " (look-ahead)" * row["is_lookahead"] for row in self.runs) or "none"),
        ]
        return "\n\n".join(sections)


def gather(vantage: Vantage) -> Status:
    vantage = vantage.pinned()
    with vantage.connect(FEEDS, RETURNS, RUNS) as connection:
        feeds, [returns], runs = (records(connection, query) for query in (FEEDS, RETURNS, RUNS))
    return Status(feeds, returns, checkpoints.visible(vantage), runs, vantage)
