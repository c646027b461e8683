"""Writes the public views as the plain tables of a new DuckDB file.

Each is read under the guard, as a user's query is, and its rows are streamed to a database that never has the store
attached. So the file can hold nothing but what those queries return.
"""

import os
import tempfile
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path

import duckdb
import pyarrow as pa

from pitstore.errors import InputError, LookaheadError
from pitstore.reading import queries
from pitstore.reading.relations import public_views
from pitstore.reading.sampling import Labels, read_labels
from pitstore.reading.vantage import Measuring, Vantage
from pitstore.storage.database import Connection, explain, literal
from pitstore.storage.workspaces import sandbox
from pitstore.terminal import progress

SUFFIXES = (".duckdb", ".ddb", ".db")
OLDEST_READER = "v1.0.0"  # of DuckDB. A BI tool's driver is seldom the newest.
ROWS_AT_A_TIME = 122_880  # one of DuckDB's row groups
SCORES_AT_A_TIME = 300_000  # the measures hold all scores of their runs in memory

LEFT_OUT = ["horizon_returns"]  # unless it is asked for: it has twenty rows for each of `ticker_days`
# Any other view with a column `run` is read a few runs at a time.
READ_WHOLE = [
    "articles",  # a kept column may be called run
    "leaderboard",  # a run's row depends on other runs than its base
]
# Those views that would tell of more than the as-of time, or of this machine.
QUERIES = {
    # Aliases follow the load and not the time, so they know of later renamings and listings.
    "aliases": """
        select * replace (if(end_date <= current_date, end_date, null) as end_date)
        from aliases
        where coalesce(start_date <= current_date, true)
            and ticker in (select ticker from articles union select ticker from returns)
    """,
    "checkpoints": """
        select * replace (null::varchar as path, if(starts_with(source, '/'), null, source) as source)
        from checkpoints
    """,
}
RUN_SIZES = """
    select own.name, base.name as base_run, coalesce(n_scores, 0) as n_scores
    from _runs as own
    left join _runs as base on base.run_id = own.base_run_id
    left join (select run_id, count(*) as n_scores from _scores group by run_id) as sizes on sizes.run_id = own.run_id
    order by own.name
"""
INFO = """
    create table _export.export_info as
    select
        $as_of::timestamptz as as_of,
        $load::integer as load,
        $market as market,
        $timezone as timezone,
        $target as target,
        $cost_bps::double as cost_bps,
        $slice::varchar as slice,
        $only_runs::varchar[] as only_runs,
        $left_out::varchar[] as left_out,
        $version as pitstore_version
"""

Group = dict[str, str | None]  # runs that are read together, each with its base


def write(vantage: Vantage, measuring: Measuring, file: str | os.PathLike, views: Labels) -> Path:
    """The file is built under another name, so that it is whole or absent. Nothing is ever overwritten."""
    if vantage.allow_lookahead:
        raise LookaheadError(
            "An export cannot hold look-ahead, since nothing hides it in a plain file. Export view.strict() instead."
        )
    path, names = Path(file).expanduser().absolute(), _chosen(views)
    _check_is_free(path)
    vantage = vantage.pinned()
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".exporting-") as folder:
        draft = Path(folder, "draft.duckdb")
        try:
            with sandbox() as exporting:
                exporting.execute(f"attach {literal(draft)} as _export (storage_version {literal(OLDEST_READER)})")
                _write_views(exporting, vantage, measuring, names)
                _write_info(exporting, vantage, measuring, names)
                exporting.execute("checkpoint _export")
        except duckdb.Error as error:
            raise InputError(f"Cannot write {path}: {explain(error)}") from None
        _check_is_free(path)
        draft.replace(path)
    return path


def _chosen(views: Labels) -> list[str]:
    if views is None:
        return [name for name in public_views() if name not in LEFT_OUT]
    names = sorted({name.lower() for name in read_labels(views) or []})
    unknown = [name for name in names if name not in public_views()]
    if unknown or not names:
        fault = f"There is no view named {unknown[0]!r}." if unknown else "--views names no view."
        raise InputError(f"{fault} The views are {', '.join(public_views())}.")
    return names


def _check_is_free(path: Path) -> None:
    for taken in (path, Path(f"{path}.wal")):  # DuckDB would replay such a log into the new file
        if os.path.lexists(taken):
            raise InputError(f"{taken} exists, and an export overwrites nothing. Delete it, or choose another name.")
    if path.suffix.lower() not in SUFFIXES:
        raise InputError(
            f"An export is a DuckDB file, so name it like {path.stem}.duckdb. For one view as CSV or Parquet, use "
            '`pitstore sql "from VIEW" --output FILE`.'
        )
    if not path.parent.is_dir():
        raise InputError(f"There is no folder {path.parent}.")
    if not os.access(path.parent, os.W_OK):
        raise InputError(f"Cannot write {path}: its folder is read-only.")


def _write_views(exporting: Connection, vantage: Vantage, measuring: Measuring, names: list[str]) -> None:
    wanted = {name: QUERIES.get(name, f"from {name}") for name in names}
    with queries.guarded(vantage, list(wanted.values()), {}, may_hold=False) as reading:
        by_run = [name for name in wanted if name not in READ_WHOLE and "run" in reading.sql(wanted[name]).columns]
    turns = [(vantage, {name: query}) for name, query in wanted.items() if name not in by_run]
    for group in _groups_of_runs(vantage) if by_run else ():
        narrowed = replace(vantage, runs=(*group, *filter(None, group.values())))
        own = f"run in [{', '.join(map(literal, group))}]::varchar[]"
        turns.append((narrowed, {name: f"from ({wanted[name]}) where {own}" for name in by_run}))
    with progress("Exporting", sum(len(views) for _, views in turns), "view") as bar:
        for own_vantage, views in turns:
            with queries.guarded(own_vantage, list(views.values()), {}, measuring) as reading:
                for name, query in views.items():
                    _append(exporting, name, reading.sql(query))
                    bar.update(1)


def _groups_of_runs(vantage: Vantage) -> list[Group]:
    groups: list[Group] = []
    n_scores = 0
    for run in vantage.records(RUN_SIZES):
        if not groups or n_scores + run["n_scores"] > SCORES_AT_A_TIME:
            groups.append({})
            n_scores = 0
        groups[-1][run["name"]] = run["base_run"]
        n_scores += run["n_scores"]
    return groups or [{}]  # which gives the tables their columns


def _append(exporting: Connection, name: str, rows: duckdb.DuckDBPyRelation) -> None:
    with rows.to_arrow_reader(ROWS_AT_A_TIME) as reader:
        exporting.register("_part", reader.schema.empty_table())
        exporting.execute(f"create table if not exists _export.{name} as from _part")
        for batch in reader:
            exporting.register("_part", pa.Table.from_batches([batch]))
            exporting.execute(f"insert into _export.{name} from _part")


def _write_info(exporting: Connection, vantage: Vantage, measuring: Measuring, names: list[str]) -> None:
    info = {
        "as_of": vantage.asof,
        "load": vantage.load,
        "market": vantage.database.info.market,
        "timezone": vantage.zone.key,
        "target": vantage.target,
        "cost_bps": measuring.cost_bps,
        "slice": str(measuring.slice) or None,
        "only_runs": None if vantage.runs is None else list(vantage.runs),
        "left_out": [name for name in public_views() if name not in names],
        "version": version("pitstore"),
    }
    exporting.execute(INFO, info)
