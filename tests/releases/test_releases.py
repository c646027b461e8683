"""A store written in any released format opens whole. `write.py` and `write_jobs.py` made the archives."""

import json
import shlex
import shutil
from pathlib import Path

import duckdb
import pytest
from support import cli, news, rows, utc

import pitstore
from palm.models import loading
from palm.models.placement import Placement
from palm.models.prompts import make_prompt
from palm.models.scoring import score_prompts
from palm.studies import Results

HERE = Path(__file__).parent
RELEASED = ["0001", "0006"]
NAMES = "select name from checkpoints union all select run from runs order by all"


def unpack(archive, folder):
    shutil.unpack_archive(HERE / f"{archive}.zip", folder)
    return folder / "store.duckdb"


def check_views(store):
    for case in json.loads(store.path.with_name("expected.json").read_text()):
        view = store.asof("2021-06-30", load=case["load"], allow_lookahead=case["load"] is None)
        assert view.sql(f"{case['query']} order by all").to_csv(index=False, date_format="%F %T") == case["csv"]


@pytest.fixture
def jobs(request, tmp_path, monkeypatch):
    """A store that every kind of job has written to, with its files and its model in the working folder.

    Its format is 0001, unless the test names another.
    """
    path = unpack(f"{getattr(request, 'param', '0001')}-jobs", tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    return pitstore.open(path)


@pytest.mark.parametrize("revision", RELEASED)
def test_a_released_store(revision, tmp_path):
    store = pitstore.open(unpack(revision, tmp_path))
    check_views(store)
    audit = store.audit()
    assert (audit.breaches, audit.marked) == ([], ["the run marked"])

    view = store.asof()
    scored = view.sql(
        "select articles.ticker, text, score from scores join articles using (article_id) where run = 'adapter'"
    )
    prompts = list(map(make_prompt, scored["ticker"], scored["text"], strict=True))
    backbone = loading.load_backbone(tmp_path / "tiny", Placement("cpu", "float32"))
    batches = list(score_prompts(backbone, prompts, adapters=[view.weights("adapter").path]))
    again = {index: value for indices, values in batches for index, value in zip(indices, values[:, 0], strict=True)}
    assert again == pytest.approx(scored["score"].to_dict(), abs=1e-4)
    assert store.ingest_articles(view.articles(feeds="synthetic"), feed="synthetic").stored["articles"] == 0


@pytest.mark.parametrize("jobs", RELEASED, indirect=True)
def test_a_released_stores_jobs_show_as_they_did(jobs):
    check_views(jobs)


@pytest.mark.slow
@pytest.mark.parametrize("jobs", RELEASED, indirect=True)
def test_repeating_a_released_stores_commands_computes_nothing_and_names_nothing(jobs, monkeypatch):
    monkeypatch.setattr(loading, "load_backbone", lambda *_, **__: pytest.fail("a model was loaded"))
    names, n_loads = rows(jobs.asof(allow_lookahead=True), NAMES), len(jobs.loads())
    for command in json.loads(Path("commands.json").read_text()):
        result = cli(jobs, *shlex.split(command))
        assert result.exit_code == 0, result.stderr
        if " ingest " in command:
            assert ": 0 stored, " in result.stdout
            assert "corrected" not in result.stdout
    assert rows(jobs.asof(allow_lookahead=True), NAMES) == names
    assert set(jobs.loads()["kind"][n_loads:]) == {"ingest", "study"}
    check_views(jobs)
    assert jobs.audit().passed


def test_what_an_upgrade_makes_of_old_runs_and_studies(jobs):
    view = jobs.asof()
    assert rows(view, "select run from runs where assurance = 'declared' order by 1") == [("outside",), ("own",)]
    assert rows(view, "select distinct is_finished, is_suspect from runs") == [(True, False)]
    kinds = {
        name: view.run(name).kind for name in ("adapter", "walk", "walk-signals", "tiny@58014a4b", "outside", "own")
    }
    assert list(kinds.values()) == ["score", "walk", "signals", "study", "file", "own"]
    evening = "select count(*) from scores where run = 'adapter' and trading_date = '2020-12-09'"
    assert [rows(jobs.asof(when), evening) for when in ("2020-12-08", "2020-12-09 16:00")] == [[(0,)], [(9,)]]

    assert (jobs.asof("2020-11-29").studies(), list(view.studies())) == ({}, ["mine", "notebook"])
    notebook = Results(jobs, "notebook")  # its dates were datetimes at midnight, which then meant whole days
    assert notebook.headline.settings.asof == utc("2020-12-01 04:59:59.999999")
    assert notebook.status()["status"].tolist() == ["done"]


def test_midnights_that_were_stored_as_instants_stay_until_they_are_read_again(jobs):
    query = "select available_at from articles where feed = 'news' and ticker = 'A' order by 1"
    early = [(utc("2020-12-21 05:00"),), (utc("2020-12-22 00:00"),), (utc("2020-12-22 08:00"),)]
    again = jobs.ingest_articles("one-day.csv")
    assert (again.repeated["articles"], rows(jobs.asof(), query)) == (3, early)
    [remark] = jobs.audit().remarks
    assert "stored 3 articles at a midnight" in remark
    assert f"(2, {again.load})" in remark

    for load in (2, again.load):
        jobs.withdraw(load)
    jobs.ingest_articles("one-day.csv")
    ends = [utc(f"2020-12-{day} 04:59:59.999999") for day in (22, 23, 23)]
    assert (rows(jobs.asof(), query), jobs.audit().remarks) == ([(end,) for end in ends], [])


def test_an_old_midnight_can_still_be_delayed(jobs):
    jobs.ingest_articles(news("2020-12-21T05:00:00Z").assign(known_at="2020-12-28 10:00Z"))
    query = "select available_at from articles where feed = 'news' and ticker = 'A' and text = 'story 0'"
    assert rows(jobs.asof(), query) == [(utc("2020-12-28 10:00"),)]


def test_an_upgrade_finds_an_adapter_whose_text_had_been_redated(tmp_path):
    path = unpack("0001-jobs", tmp_path)
    with duckdb.connect(path) as connection:  # as if the last ingest had moved one day's news past every cutoff
        connection.execute(
            """
            insert into loads select * replace (50 as write_id, 50 as load) from loads where load = 1;
            insert into articles
            select * replace (
                50 as write_id, version + 49 * 2 ** 32 as version, true as is_revision,
                available_at + interval 90 days as available_at, utc_day + 90 as utc_day
            )
            from articles where utc_day = 18568
            """
        )
    view = pitstore.open(path).asof()
    assert [model.name for model in view.checkpoints()] == ["tiny", "outside"]


def test_an_upgrade_matches_spellings_in_a_load_of_its_own(tmp_path):
    path = unpack("0001-jobs", tmp_path)
    with duckdb.connect(path) as connection:
        [(last_load,)] = connection.execute("select max(load) from loads").fetchall()
        connection.execute("update returns set ticker = ticker || '.US'")
    store, query = pitstore.open(path), "select count(forward_return) > 0 from scores"
    assert (rows(store.asof(), query), rows(store.asof(load=last_load), query)) == ([(True,)], [(False,)])


def test_a_preferred_share_that_was_stored_in_capitals_keeps_its_id(tmp_path):
    path = unpack("0001-jobs", tmp_path)
    with duckdb.connect(path) as connection:
        connection.execute(
            """
            update articles set ticker = 'BCPC', text = 'Old', published_at = '2020-12-01 15:00Z',
                article_id = md5(concat_ws(chr(31), 'news', 'BCPC', 1606834800000000, 'Old'))::uuid
            where version = (select min(version) from articles where feed = 'news' and ticker = 'A')
            """
        )
    report = pitstore.open(path).ingest_articles(news(("2020-12-01 15:00Z", "BCpC", "Old"), ("2020-12-02", "BCpC")))
    assert (report.stored["articles"], report.repeated["articles"]) == (1, 1)


def test_an_old_run_whose_last_date_was_cut_short_is_not_filled_by_an_earlier_view(tmp_path, monkeypatch):
    path = unpack("0001-jobs", tmp_path)
    with duckdb.connect(path) as connection:  # as if it had been scored with --until 2020-12-08, and only so
        connection.execute(
            """
            delete from scores where write_id in (12, 13);
            delete from runs where write_id in (12, 13);
            delete from scores where write_id in (10, 11) and article_id in (
                select article_id from articles where text similar to 'Elm after the bell [0-5]'
            )
            """
        )
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    store, query = pitstore.open(path), "select count(*) from scores where run = 'adapter'"
    before = rows(store.asof(), query)
    assert cli(store, "palm", "score", "adapter", "--per-day", 9, "--asof", "2020-12-08").exit_code == 0
    assert rows(store.asof(), query) == before < [(63,)]
