"""A command with nothing left to compute never imports torch, which takes seconds."""

import json
import shlex
import subprocess
import sys

import pytest
from support import cli, write

from palm.jobs.score_result import ScoreResult

JOBS = [
    "fit --asof 2020-11-30 --base tiny --steps 2 --name adapted",
    "score adapted --until 2020-12-04",
    "walk --from 2020-11-30 --every month --base tiny --steps 2 --per-day 8",
    "signals walk",
    "rule long --from 2020-12-20 --sql 'select article_id, length(text) as score from articles'",
    "signals long",
    "fit --asof 2020-11-30 --head ridge --base tiny --name head",
    "score head --until 2020-12-04",
    "study small.toml",
]
WITHOUT_A_MODEL = [
    "compare adapted head",
    "report adapted",
    "report small",
    "leaderboard",
    "cache",
    "score adapted --dry-run",
    "walk --from 2020-12-15 --every month --base tiny --name other --dry-run",
    "rule other --sql 'select article_id, 1 as score from articles' --dry-run",
    "study small.toml --dry-run",
]
STUDY = 'checkpoints = ["tiny"]\nasof = 2020-11-30\nuntil = 2020-12-04\nsteps = 2\n'

# With a graphics card, only torch can say which precision is the default. So the script finds no card's files.
SCRIPT = """
import gc, json, sys, traceback
from pathlib import Path

import palm.cli
from palm.models import foresight

foresight.DEVICE_FOLDER = Path.cwd()
gc.disable()

def stop_at_torch(event, arguments):
    if event == "import" and arguments[0] == "torch":
        traceback.print_stack()
        sys.exit(f"palm {' '.join(words)} imports torch")

sys.addaudithook(stop_at_torch)
for words in json.loads(sys.argv[2]):
    palm.cli.main(["--store", sys.argv[1], *words], standalone_mode=False)
assert "torch" not in sys.modules
"""


@pytest.mark.slow
def test_repeats_reports_and_dry_runs_import_no_torch(news_store, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tmp_path, "small.toml", STUDY)
    monkeypatch.setattr(ScoreResult, "gather", lambda *_, **__: "")  # only the repeats need to print their figures
    for job in JOBS:
        result = cli(news_store, "palm", *shlex.split(job), *on_the_cpu(job))
        assert result.exit_code == 0, result.output
    commands = json.dumps([shlex.split(command) for command in JOBS + WITHOUT_A_MODEL])
    repeat = subprocess.run([sys.executable, "-c", SCRIPT, news_store.path, commands], capture_output=True, text=True)
    assert repeat.returncode == 0, repeat.stderr


def on_the_cpu(job):
    return [] if job.startswith("rule") else ["--device", "cpu"]
