"""`palm report`: a study or a run as one self-contained HTML page."""

import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from importlib import import_module
from pathlib import Path

from palm.jobs.described import DescribedPath
from palm.jobs.run_names import check_run_name
from palm.reports.desk import Desk, alphalens_frame
from palm.reports.destinations import alphalens_destination, destination, tables_destination
from palm.reports.page import Callout, Page
from palm.reports.provenance import audit_section, provenance
from pitstore import Audit, InputError, Labels, Store, View
from pitstore.terms import DEFAULT_COST_BPS
from pitstore.times import When

MOST_SUGGESTED = 20  # names


def report(
    store: Store,
    name: str | None = None,
    *,
    output: str | os.PathLike | None = None,
    tables: str | os.PathLike | None = None,
    alphalens: str | os.PathLike | None = None,
    cost_bps: float = DEFAULT_COST_BPS,
    asof: When | None = None,
    load: int | None = None,
    target: str = "close-close",
    allow_lookahead: bool = False,
    where: str | None = None,
    neutralize: Labels = None,
    weight: str | None = None,
) -> DescribedPath:
    """Write the report of a study or run (default: the newest study, else the newest run), and return its path.

    The path's `summary` has the warnings and findings that open the page.
    `tables` is a folder for every table as CSV and LaTeX. `alphalens` is a Parquet file for a run's factor data.
    """
    if isinstance(store, View):
        raise InputError("A report audits the whole store, so pass the store, with asof= for a time.")
    open_view = partial(store.asof, target=target, where=where, neutralize=neutralize, weight=weight)
    view = open_view(asof, load=load, allow_lookahead=allow_lookahead).pinned()
    name = _choose(view, name)
    path = destination(output, name)
    parquet = None if alphalens is None else alphalens_destination(alphalens)
    folder = None if tables is None else tables_destination(tables, path, parquet)
    if name not in view.studies():
        page, audit = _run_page(
            store, view.with_cost(cost_bps), name, parquet, is_current=asof is None and load is None
        )
    elif alphalens is not None or cost_bps != DEFAULT_COST_BPS:
        option = "--cost-bps" if alphalens is None else "--alphalens"
        raise InputError(f"{option} is for a run, and {name} is a study. Its report names the runs.")
    else:
        # A study's file declares its look-ahead arms, so its report shows them, marked, without being asked again.
        view = open_view(view.asof, load=view.load, allow_lookahead=True)
        page, audit = _study_page(view, name, allow_lookahead), store.audit(rank_enforced_runs=False)
    _warn_of_early_timestamps(page, audit)
    if not audit.passed:
        page.warn("The store's audit FAILED: see the last section.")
    page.sections += [provenance(view, page.runs), audit_section(audit)]
    path.write_text(page.html(), "utf-8")
    if folder is not None:
        page.export(folder)
    written = DescribedPath(path)
    written.summary = page.summary()
    return written


def _warn_of_early_timestamps(page: Page, audit: Audit) -> None:
    """What the audit finds takes the place of any recorded verdict on the same feed."""
    blocks = page.sections[0].blocks
    blocks[:] = [block for block in blocks if not (isinstance(block, Callout) and audit.supersedes(block.text))]
    for finding in audit.early_feeds.values():
        consequence = "Figures based on its articles may include price moves from before the news was out."
        page.warn(f"{finding} {consequence} `pitstore probe` shows how to correct the timestamps.")


def _choose(view: View, name: str | None) -> str:
    runs = sorted(view.runs(), key=lambda run: (run.load, run.base_run is not None, run.name))
    known = [*(run.name for run in runs), *view.studies()]
    if name is None:
        if not known:
            raise InputError(
                f"There is nothing to report as of {view.show(view.asof)}. "
                "Run `palm study quick` or `palm score NAME` first."
            )
        return known[-1]
    check_run_name(name)
    if name not in known:
        with suppress(InputError):
            view.run(name)  # one that is hidden says why
        newest = reversed(known[-MOST_SUGGESTED:])
        raise InputError(f"No study or run is named {name!r}. The newest: {', '.join(newest) or 'none'}.")
    return name


def _study_page(view: View, name: str, with_paper_target: bool) -> Page:
    from palm.reports.study import study_page
    from palm.studies.results import Results

    results = Results(view, name)
    if with_paper_target and "paper" not in results.targets:
        results.targets.append("paper")
    return study_page(results)


def _run_page(store: Store, view: View, run: str, parquet: Path | None, *, is_current: bool) -> tuple[Page, Audit]:
    """Python and matplotlib use one core, so they work beside the queries and the audit."""
    with ThreadPoolExecutor(1) as beside:
        importing = beside.submit(import_module, "palm.reports.tear_sheet")
        desk = Desk.read(view, run)
        assessed = desk.assessment if is_current else None  # the audit is of the store as it stands
        auditing = beside.submit(store.audit, rank_enforced_runs=False, assessed=assessed)
        page = importing.result().lay_out(desk)
    if parquet is not None:
        alphalens_frame(view, run).to_parquet(parquet)
    return page, auditing.result()
