import weakref
from dataclasses import replace
from unittest.mock import Mock

import pandas as pd
import pytest
from studies.study_kit import ASOF, Planted, register, small, write_weights
from support import cli, news, write

import palm
import pitstore
from palm.models import loading
from palm.reports import report
from palm.studies import Results, analyses, spec, study
from pitstore.storage import digests

ONE = {"checkpoints": ["one"], "asof": ASOF, "until": "2020-12-31"}


@pytest.fixture
def loads(monkeypatch):
    """A weak reference to each network that is loaded."""
    networks, load = [], loading.load_backbone

    def noted(*arguments, **options):
        backbone = load(*arguments, **options)
        networks.append(weakref.ref(backbone.network))
        return backbone

    monkeypatch.setattr(loading, "load_backbone", noted)
    return networks


def test_a_study_loads_once_and_is_the_same_work_as_fit_and_score(news_store, loads):
    cells = study(news_store, small(arms={"rank": {"rank": [1, 2]}})).cells
    assert [network() for network in loads] == [None]  # loaded once, and let go
    adapter = palm.fit(news_store.asof(ASOF), "tiny", steps=3, rate=0.01)
    result = palm.score(news_store.asof(), adapter, until="2020-12-18")
    assert (len(loads), adapter.name) == (1, cells["adapter"][0])
    gain = result.gains["ic_gain"][0]

    palm.score(news_store.asof(), adapter, run=cells["run"][0])  # a wider window, even under the study's own name
    row = analyses.every_checkpoint(Results(news_store, "study")).iloc[0]
    assert (row["ic_gain"], row["days"]) == (pytest.approx(gain), 14)


def test_a_failure_stops_nothing_else_and_a_repeat_does_only_what_failed(new_world):
    def fails(name, recipe):
        if (name, recipe.rank) == ("one", 2):
            raise RuntimeError("the card fell out")

    store = new_world(("one", "2019-12-31"), ("two", "2019-12-31"))
    wanted = ONE | {"checkpoints": ["one", "two"], "arms": {"rank": {"rank": 4, "checkpoints": ["one"]}}}
    first = study(store, wanted, machine=Planted(fails=fails))
    assert first.cells["status"].tolist() == ["failed", "done", "done"]
    assert "one in headline: RuntimeError: the card fell out" in str(first)
    machine = Planted()
    assert study(store, wanted, machine=machine).n_failed == 0
    assert [(fit.parent, fit.rank) for fit in machine.fits] == [("one", 2)]
    assert len(machine.passes) == 1


def test_damaged_weights_fail_their_job_and_the_command_and_still_give_a_report(news_store, tmp_path):
    register(news_store, tmp_path, "damaged", "2020-10-01")
    text = f'checkpoints = ["damaged"]\nasof = {ASOF}\nuntil = 2020-12-18'
    result = cli(news_store, "palm", "study", write(tmp_path, "mine.toml", text))
    assert result.exit_code == 1
    assert "damaged in headline: cannot read" in result.stdout
    page = report(news_store, output=tmp_path / "mine.html").read_text()
    assert "There is no finding yet" in page
    assert "of its 1 cell, 1 failed" in page


def test_an_interrupted_study_resumes_and_another_study_reuses_it(new_world):
    def interrupt(_, recipe):
        if recipe.rank == 4:
            raise KeyboardInterrupt

    store, wanted = new_world(("one", "2019-12-31")), ONE | {"arms": {"rank": {"rank": 4}}}
    with pytest.raises(KeyboardInterrupt):
        study(store, wanted, machine=Planted(fails=interrupt))
    machine = Planted()
    [job] = study(store, wanted, machine=machine, dry_run=True).jobs.itertuples()
    assert (job.adapters, job.articles) == (1, 22 * 12)
    study(store, wanted, machine=machine)
    assert ([fit.rank for fit in machine.fits], len(machine.passes)) == ([4], 1)

    machine = Planted()
    study(store, wanted | {"name": "longer", "until": "2021-01-05"}, only="headline", machine=machine)
    assert (machine.fits, [len(each.prompts) for each in machine.passes]) == ([], [2 * 12, 2 * 12])
    assert Results(store, "longer").status()["status"].tolist() == ["done", "pending"]
    assert analyses.targets(Results(store, "study"))["days"][0] == 22


def test_later_news_changes_nothing_and_a_late_article_is_taken_in(new_world):
    store = new_world(("one", "2019-12-31"))
    first, machine = study(store, ONE, machine=Planted()).cells, Planted()
    store.ingest_articles(news(("2021-01-04 09:00Z", "TA", "Firm soars later")))
    pd.testing.assert_frame_equal(study(store, ONE, machine=machine).cells, first)
    store.ingest_articles(news(("2020-12-15 14:00Z", "TA", "Firm soars, we hear late")))
    assert Results(store, "study").is_stale
    assert not study(store, ONE, machine=machine).results.is_stale
    assert (machine.fits, [len(each.prompts) for each in machine.passes]) == ([], [1, 1])


def test_a_checkpoint_with_no_text_left_is_scored_but_not_adapted(new_world):
    summary = study(new_world(("one", "2020-11-25")), ONE, machine=Planted())
    assert "one in headline: An adapter needs 100 distinct texts, and there are 24." in str(summary)
    assert analyses.every_checkpoint(summary.results)["base_ic"].notna().tolist() == [True]
    assert summary.n_failed == 0


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """A hub cache in the hub's own layout, whose downloads are made here. Notes what it held at each download."""
    cache, seen = tmp_path / "hub", []

    def download(source, revision=None):
        seen.append((source, sorted(path.name for path in cache.glob("models--*"))))
        repository = cache / f"models--{source.replace('/', '--')}"
        blob = write(repository, f"blobs/{revision or 'a' * 40}", source)
        snapshot = repository / "snapshots" / blob.name
        snapshot.mkdir(parents=True, exist_ok=True)
        if not (snapshot / "model.safetensors").exists():
            (snapshot / "model.safetensors").symlink_to(blob)
        return snapshot

    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(cache))
    monkeypatch.setattr("pitstore.registry.hub.download", download)
    return cache, seen, download


@pytest.mark.slow
def test_downloads_pass_through_at_most_one_ahead_and_are_not_needed_again(new_world, hub):
    (cache, seen, _), store = hub, new_world()
    wanted = ONE | {"checkpoints": ["datedgpt-2018", "datedgpt-2019"]}
    assert study(store, wanted, machine=Planted(), dry_run=True).jobs["download_gb"].tolist() == [2.69, 2.69]
    study(store, wanted, machine=Planted())
    assert seen == [
        ("datedgpt/datedgpt-2018-base", []),
        ("datedgpt/datedgpt-2019-base", ["models--datedgpt--datedgpt-2018-base"]),
        ("datedgpt/datedgpt-2019-base", ["models--datedgpt--datedgpt-2019-base"]),  # its own job finds it there
    ]
    assert list(cache.glob("models--*")) == []

    store.ingest_articles(news("2021-06-01 09:00Z"))  # so that the cell is looked at afresh
    assert study(store, wanted, only="datedgpt-2019", machine=Planted()).n_failed == 0
    assert len(seen) == 3
    study(store, wanted | {"wording": "verbs"}, only="datedgpt-2019", machine=Planted(), keep_weights=True)
    assert len(list(cache.glob("models--*"))) == 1


def test_on_a_gpu_a_fit_is_expected_to_wait_for_its_launches(new_world, hub, monkeypatch):
    monkeypatch.setattr("palm.studies.sizing._product_rate", lambda device, precision: 800e12)
    monkeypatch.setattr(Planted, "chosen_device", lambda machine: "cuda")
    wanted = ONE | {"checkpoints": ["chronogpt-2019"], "steps": 600}
    [seconds] = study(new_world(), wanted, machine=Planted(), dry_run=True).jobs["seconds"]
    assert 7 < 600 / seconds < 10


def test_eviction_spares_older_revisions_forks_and_folders(hub, tmp_path):
    _, _, download = hub
    kept = [download("some/model", "b" * 40), download("fork/model"), write_weights(tmp_path / "own", "own")]
    for source, revision in [("some/model", None), ("some/model", "b" * 40), (str(kept[-1]), None)]:
        checkpoint = replace(pitstore.Checkpoint("model", None, source, None), revision=revision)
        with pitstore.borrowed_weights(checkpoint):
            folder = pitstore.fetch_weights(checkpoint).directory
            kept.append(download("some/model", "c" * 40))  # as another process might
        assert folder.exists() == (folder in kept)
    assert all((folder / "model.safetensors").read_text() for folder in kept)


def test_a_half_filled_cache_is_completed_and_a_changed_one_refused(hub, monkeypatch):
    _, _, download = hub

    def download_all(source, revision):
        folder = download(source, revision)
        if not (folder / "config.json").exists():
            write(folder, "config.json", "{}")
        return folder

    monkeypatch.setattr("pitstore.registry.hub.download", download_all)
    config = download("some/model") / "config.json"
    first = pitstore.fetch_weights(replace(pitstore.Checkpoint("model", None, "some/model", None), revision="a" * 40))
    config.unlink()
    assert pitstore.fetch_weights(first) == first
    config.write_text("{ }")
    with pytest.raises(pitstore.StoreError, match="have changed"):
        pitstore.fetch_weights(first)


def test_large_weights_are_hashed_again_only_when_they_change(tmp_path, monkeypatch):
    folder, hashed = write_weights(tmp_path / "own", "own"), Mock(wraps=digests.fingerprint)
    monkeypatch.setattr("pitstore.registry.weights.LARGE_BYTES", 0)
    monkeypatch.setattr(digests, "fingerprint", hashed)
    first = pitstore.fetch_weights(pitstore.Checkpoint("model", None, str(folder), None))
    assert pitstore.fetch_weights(first) == first
    assert hashed.call_count == 1
    write(folder, "model.safetensors", "other weights")
    with pytest.raises(pitstore.StoreError, match="have changed"):
        pitstore.fetch_weights(first)


@pytest.mark.slow
def test_the_paper_study_runs_to_its_report_on_stand_ins_for_the_four_suites(news_store, tmp_path):
    from models.model_kit import write_tiny

    names = ["chronogpt-2015", "chronogpt-instruct-2019", "datedgpt-2019", "pit-4b-2018", "pit-4b-2019"]
    for name in names:
        suite, year = name.rsplit("-", 1)
        news_store.add_checkpoint(name, source=write_tiny(suite, tmp_path / name), cutoff=f"{year}-12-31")
    shortened = spec.read("paper")[1] | {"name": "paper", "steps": 2, "until": "2020-12-08"}
    summary = study(news_store, shortened, only=names, recipe="authors")
    assert set(summary.cells["status"]) == {"done"}

    view = news_store.asof()
    fitted = view.lineage(summary.cells["adapter"][0])[-1].training["settings"]
    assert (fitted["projections"], fitted["padding_in_loss"], fitted["norm_eps"]) == ("authors", True, 2**-7)
    assert view.sql("select distinct readout from runs")["readout"].tolist() == ["first-token"]
    page = report(news_store, "paper-authors", output=tmp_path / "paper.html", tables=tmp_path / "tables").read_text()
    assert "LOOK-AHEAD. This study uses the paper" in page
    beside = pd.read_csv(tmp_path / "tables" / "published.csv").set_index("quantity")
    gain = 1000 * summary.gains.set_index("target").loc["paper", "ic_gain"]
    assert beside.loc["Pooled gain in IC", ["published", "ours"]].tolist() == pytest.approx([1.26, gain])
    assert beside.loc["Paired checkpoints", ["published", "ours"]].tolist() == [44, 3]
    assert beside["ours"].filter(like="PIT-4B").notna().all()
