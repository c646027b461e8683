import csv
import io
import json
import os
import pty
import subprocess

import pandas as pd
import pytest
from support import BIN, cli, news

import pitstore

NASTY = ['=HYPERLINK("http://x")', "+1 for Apple", "-5% day", "@analyst", 'plain, "quoted"\nand\x1b[31m red']


@pytest.fixture
def nasty(store):
    store.ingest_articles(news(*[(f"2020-01-0{day} 10:00Z", "A", text) for day, text in enumerate(NASTY, 1)]))
    return store


def sql(store, *arguments, **settings):
    return cli(store, "pitstore", "sql", *arguments, **settings)


def test_csv_keeps_formulas_as_text_and_the_other_formats_are_exact(nasty, tmp_path):
    query = "select text, -0.1 - 0.2::double as x, available_at from articles order by available_at"
    table = list(csv.reader(io.StringIO(sql(nasty, query, "--format", "csv").stdout)))
    assert [row[0] for row in table[1:]] == [*(f"'{text}" for text in NASTY[:4]), NASTY[4]]
    assert table[1][1:] == ["-0.30000000000000004", "2020-01-01T10:00:00+00:00"]
    as_json = json.loads(sql(nasty, query, "--format", "json").stdout)
    assert [(row["text"], row["x"]) for row in as_json] == [(text, -0.1 - 0.2) for text in NASTY]
    assert pd.read_parquet(io.BytesIO(sql(nasty, query, "--format", "parquet").stdout_bytes))["text"].tolist() == NASTY
    sql(nasty, query, "--output", tmp_path / "out.parquet")
    assert pd.read_parquet(tmp_path / "out.parquet")["text"].tolist() == NASTY
    assert "\\nand\\x1b[31m red" in sql(nasty, query).stdout


def test_json_of_every_kind_of_value(store):
    query = "select sum(1) a, 'nan'::double a, 1.5 b, [date '2020-01-02'] c, {'x': null} d, 12345678901234567890123 e"
    expected = {"a": 1, "a_1": None, "b": 1.5, "c": ["2020-01-02"], "d": {"x": None}, "e": 12345678901234567890123}
    assert json.loads(sql(store, query, "--format", "json").stdout) == [expected]
    assert json.loads(sql(store, "from articles", "--format", "json").stdout) == []


def test_a_result_never_overwrites_the_store(nasty):
    assert sql(nasty, "select 1", "--output", nasty.path).exit_code == 1
    assert len(nasty.asof().articles()) == 5


def test_the_store_option_beats_the_environment_wherever_it_stands(store, nasty, new_store):
    query = ["select count(*) n from articles", "--format", "csv"]
    for arguments in (["--store", nasty.path, "sql", *query], ["sql", *query, "--store", nasty.path]):
        assert cli(new_store(), "pitstore", *arguments).stdout.split() == ["n", "5"]


def test_a_script_goes_on_after_an_error_and_fails_at_the_end(nasty):
    script = "select ';' as a; -- one; two\nfrom nowhere;\n.asof 2020-01-02\nselect count(*) n\nfrom articles"
    result = sql(nasty, "--format", "csv", input=script)
    assert (result.exit_code, result.stdout.split()) == (1, ["a", ";", "n", "2"])
    assert "not an as-of view" in result.stderr


def test_the_shell_shows_its_time_and_remembers_its_history(nasty, tmp_path):
    def session(keys):
        terminal, program = pty.openpty()
        command = [BIN / "pitstore", "sql", "--asof", "2020-01-03", "--store", nasty.path]
        environment = os.environ | {"HOME": str(tmp_path), "TERM": "xterm"}
        with subprocess.Popen(command, stdin=program, stdout=program, stderr=program, env=environment):
            os.close(program)
            screen = b""
            for n_prompts, typed in enumerate([keys, b".quit\n"], 1):
                while screen.count(b"pitstore as of 2020-01-03> ") < n_prompts:
                    screen += os.read(terminal, 4096)
                os.write(terminal, typed)
        os.close(terminal)
        return screen

    assert b"3003" in session(b"select count(*) * 1001 from articles;\n")
    assert b"3003" in session(b"\x10\x10\n")  # two steps back, past .quit


def test_status(news_store):
    news_store.ingest_articles(
        news(("2020-11-02", "ELM"), ("2020-11-02 15:00Z", "GONE"), ("2020-11-30", "ELM"), ("2020-11-03 15:00Z", "ELM"))
    )
    news_store.add_checkpoint("later", cutoff="2021-01-01")
    words = " ".join(cli(news_store, "pitstore", "status", "--asof", "2020-11-30").stdout.split())
    assert "news 4 2 2020-11-02 2020-11-30 50.0% 25.0%" in words  # a return that is not due yet is not missing
    assert "360 returns for 12 tickers, 2020-10-19 to 2020-11-30" in words
    assert "tiny 2020-10-01" in words
    assert "later" not in words


def test_pitstore_offers_no_way_to_read_but_a_view(store):
    assert not {"sql", "articles", "connect", "connection"} & set(dir(store))
    assert isinstance(store.asof(), pitstore.View)
