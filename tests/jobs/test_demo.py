import pytest

import pitstore
from palm import demo


def test_the_demo_with_the_real_model(tmp_path):
    try:
        pitstore.open(tmp_path / "demo.duckdb").asof().weights(demo.BASE)
    except pitstore.StoreError:
        pytest.skip(f"the hub cannot supply {demo.BASE}")
    story = "\n".join(demo.run(tmp_path, steps=5))
    assert "SYNTHETIC" in story
    assert "Refused: The checkpoint 'distilgpt2-palm-20201130' has the cutoff 2020-11-30" in story
    summary = pitstore.open(tmp_path / "demo.duckdb").asof().sql("from run_summary")
    assert (summary["ic"] > 3 * summary["ic_se"]).tolist() == [True, True]  # a real model finds the planted effect
