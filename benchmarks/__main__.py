"""Runs every benchmark of speed, one after another: `python -m benchmarks SCRATCH [DATA]`, or `make bench DATA=...`.

SCRATCH needs 12 GB. DATA is a folder of real news and prices in FNSPID's layout, with news from 2019 to 2023; the
benchmarks that need it are skipped without it. The pages on the probes and on the leaderboard name the commands that
measure their false alarms.
"""

import subprocess
import sys
import time
from pathlib import Path

import click

import pitstore


@click.command(help=__doc__)
@click.argument("scratch", type=click.Path(file_okay=False, path_type=Path))
@click.argument("data", required=False, type=click.Path(exists=True, file_okay=False))
def main(scratch: Path, data: str | None) -> None:
    texts = ["--data", data] if data else []
    runs: list[list[object]] = [
        ["commands"],
        ["store", scratch, "--scale", 0.3],
        ["models", *texts, "--tokens", 4000, "--steps", 5, "--rounds", 2],
        ["engines", *texts, "--tokens", 4000],
        ["embedding", *texts],
    ]
    if data:
        store = pitstore.open(scratch / "news.duckdb")
        store.ingest_fnspid(data)
        runs += [["study", store.path], ["tear_sheet", *texts]]
    failed = []
    for name, *arguments in runs:
        print(f"\n== {time.strftime('%H:%M')} {name}", *arguments, flush=True)
        if subprocess.run([sys.executable, "-m", f"benchmarks.{name}", *map(str, arguments)]).returncode:
            failed.append(name)
    if failed:
        raise SystemExit(f"Failed: {failed}")


main()
