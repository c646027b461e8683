"""A store written in any released format opens whole. `write.py` made the archives."""

import json
import shutil
from pathlib import Path

import pytest

import pitstore
from palm.models.loading import load_backbone
from palm.models.placement import Placement
from palm.models.prompts import make_prompt
from palm.models.scoring import score_prompts
from pitstore.storage import migrate


@pytest.mark.parametrize("revision", migrate.revisions())
def test_a_released_store(revision, tmp_path):
    shutil.unpack_archive(Path(__file__).with_name(f"{revision}.zip"), tmp_path)
    store = pitstore.open(tmp_path / "store.duckdb")
    for case in json.loads((tmp_path / "expected.json").read_text()):
        view = store.asof("2021-06-30", load=case["load"], allow_lookahead=case["load"] is None)
        assert view.sql(f"{case['query']} order by all").to_csv(index=False, date_format="%F %T") == case["csv"]
    audit = store.audit()
    assert (audit.breaches, audit.marked) == ([], ["the run marked"])

    view = store.asof()
    scored = view.sql(
        "select articles.ticker, text, score from scores join articles using (article_id) where run = 'adapter'"
    )
    prompts = list(map(make_prompt, scored["ticker"], scored["text"]))
    backbone = load_backbone(tmp_path / "tiny", Placement("cpu", "float32"))
    batches = list(score_prompts(backbone, prompts, adapters=[view.weights("adapter").path]))
    again = {index: value for indices, values in batches for index, value in zip(indices, values[:, 0], strict=True)}
    assert again == pytest.approx(scored["score"].to_dict(), abs=1e-4)
    assert store.ingest_articles(view.articles(feeds="synthetic"), feed="synthetic").stored["articles"] == 0
