import os
import shutil
import subprocess
import sys

import pytest
from support import ROOT

JOB = """
import sys
import palm, pitstore
from palm.demo import synthetic_corpus

assert pitstore.__file__.startswith(sys.argv[1]) and palm.__file__.startswith(sys.argv[1])
store, (articles, returns) = pitstore.open(), synthetic_corpus()
store.ingest_articles(articles, timezone="UTC")
store.ingest_returns(returns)
store.add_checkpoint("tiny", source=sys.argv[2], cutoff="2020-10-01")
print(palm.score(store.asof(), palm.fit(store.asof("2020-11-30"), steps=2)).gains["days"][0])
"""


@pytest.mark.slow
def test_a_wheel_built_from_the_sdist_runs_the_main_job(tmp_path, tiny_gpt2):
    subprocess.run(
        [sys.executable, "-m", "build", "--no-isolation", "-o", tmp_path, ROOT], check=True, capture_output=True
    )
    shutil.unpack_archive(next(tmp_path.glob("*.whl")), site := tmp_path / "site", "zip")
    assert {path.name for path in site.iterdir() if "dist-info" not in path.name} == {"palm", "pitstore"}
    for pattern in ("palm/**/*.html", "palm/**/*.toml"):
        assert len(list(site.glob(pattern))) == len(list(ROOT.glob(pattern))) > 0
    environment = os.environ | {"PYTHONPATH": str(site), "PITSTORE": ""}
    done = subprocess.run(
        [sys.executable, "-c", JOB, site, tiny_gpt2], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert done.stdout.split() == ["21"], done.stderr
