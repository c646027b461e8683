import errno
import os
from pathlib import Path

import pytest
from support import cli

from palm.reports import report
from palm.reports.destinations import destination, file_name
from pitstore import InputError

LONG = "股" * 200  # 600 bytes


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def no_work(monkeypatch):
    def fail(*args, **kwargs):
        pytest.fail("the work began")

    monkeypatch.setattr("palm.reports.tear_sheet.tear_sheet", fail)
    monkeypatch.setattr("palm.probing.probe", fail)


def test_a_name_is_cut_only_beyond_255_bytes():
    assert file_name("a" * 250, ".html") == "a" * 250 + ".html"
    assert len(file_name("a" * 251, ".html")) == 255
    assert file_name(".gpt2@x/y", ".html") == "_gpt2_x_y.html"


def test_long_names_are_cut_between_characters_and_stay_distinct():
    names = {file_name(name, ".html") for name in (f"a{LONG}", f"a{LONG}@", f"a{LONG}/", f"a{LONG}-probe")}
    assert len(names) == 4
    # The digest and suffix take 18 bytes, which leaves room for "a" and 78 characters of three bytes each.
    assert {name[:-18] for name in names} == {"a" + "股" * 78}


def test_a_run_with_a_long_chinese_name_gets_its_report(market, fill):
    store = fill(market.articles[:10], market.returns[:1])
    store.ingest_scores(store.asof().articles()[["article_id"]].assign(score=1.0), checkpoint="outside", run=LONG)
    path = report(store, LONG, tables="new/tables")
    assert f"Tear sheet of {LONG}" in path.read_text("utf-8")
    assert Path("new/tables/runs.csv").is_file()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--output", f"{LONG}.html"], "File name too long. Choose another place with --output."),
        (["--output", "absent/page.html"], "There is no folder absent"),
        (["--output", "folder.html"], "--output needs a file, and folder.html is a folder."),
        (["--alphalens", f"{LONG}.parquet"], "File name too long. Choose another place with --alphalens."),
        (["--alphalens", "absent/factor.parquet"], "There is no folder absent"),
        (["--alphalens", "folder.parquet"], "--alphalens needs a file, and folder.parquet is a folder."),
        (["--tables", f"new/{LONG}"], "File name too long. Choose another place with --tables."),
        (["--tables", "old.html/tables", "--output", "old.html"], "--tables needs a folder, and old.html is a file."),
        (["--tables", "new.html", "--output", "new.html"], "--tables needs a folder, and new.html is a file."),
    ],
)
def test_a_bad_destination_is_refused_before_the_work_and_nothing_changes(market, no_work, arguments, message):
    Path("folder.html").mkdir()
    Path("folder.parquet").mkdir()
    Path("old.html").write_text("kept")
    result = cli(market.store, "palm", "report", market.run, *arguments)
    assert result.exit_code == 1
    assert message in result.stderr
    assert sorted(path.name for path in Path().iterdir()) == ["folder.html", "folder.parquet", "old.html"]
    assert Path("old.html").read_text() == "kept"


@pytest.mark.parametrize(
    ("option", "path"), [("output", "locked/a.html"), ("alphalens", "locked/a.parquet"), ("tables", "locked/a")]
)
def test_a_folder_without_permission_is_refused_before_the_work(market, no_work, monkeypatch, option, path):
    def denying(method):
        def call(self, *args, **kwargs):
            if self.parent.name == "locked":
                raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
            return method(self, *args, **kwargs)

        return call

    Path("locked").mkdir()
    for name in ("open", "mkdir"):  # a mode would not stop root
        monkeypatch.setattr(Path, name, denying(getattr(Path, name)))
    with pytest.raises(InputError, match=f"Permission denied. Choose another place with --{option}"):
        report(market.store, market.run, **{option: path})


def test_a_probe_is_refused_before_the_work(market, no_work):
    Path("outside-probe.html").mkdir()
    assert "outside-probe.html is a folder" in cli(market.store, "palm", "probe", "outside").stderr


def test_trying_a_link_to_a_new_file_keeps_the_link():
    Path("latest.html").symlink_to("today.html")
    destination("latest.html", "unused")
    assert [path.name for path in Path().iterdir()] == ["latest.html"]
