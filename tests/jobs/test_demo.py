import pytest

import pitstore
from palm import demo
from palm.demo.corpus import early_feed

ADAPTER, HEAD = "distilgpt2-palm-20201130", "words-head-20201130"


@pytest.mark.slow
def test_the_demo_with_the_real_model(tmp_path):
    try:
        pitstore.open(tmp_path / "demo.duckdb").asof().weights(demo.BASE)
    except pitstore.StoreError:
        pytest.skip(f"the hub cannot supply {demo.BASE}")
    story = "\n".join(demo.run(tmp_path, steps=5))
    assert "SYNTHETIC" in story
    [refusal] = [line for line in story.splitlines() if line.startswith("Refused: ")]
    assert ADAPTER in refusal
    assert "about 4 hours" in story

    view = pitstore.open(tmp_path / "demo.duckdb").asof()
    summary = view.sql("from run_summary order by run")
    assert summary["run"].tolist() == [demo.BASE, ADAPTER, HEAD]
    assert (summary["ic"] > 3 * summary["ic_se"]).all()  # each finds the planted effect
    assert view.sql("select distinct feed from articles")["feed"].tolist() == ["synthetic"]

    assert "\n".join(demo.run(tmp_path, steps=5)) == story


def test_the_early_feed_passes_with_true_timestamps(store):
    articles, returns = early_feed(hours_early=0)
    store.ingest_articles(articles)
    store.ingest_returns(returns)
    assert store.asof().probe(record=False).verdict == "passes"
