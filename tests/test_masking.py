"""Masking, on synthetic headlines: January's teach the names, and February's are masked."""

import pytest
from support import news, rows

import palm
from palm.scorers.masking import mask
from pitstore import InputError

OPENINGS = {
    "BA": [
        "Boeing says orders",
        "Boeing wins",
        "UPDATE 1-Boeing cuts",
        "Boeing hires",
        "Boeing sees",
        "Oil prices hit oil users",
    ],
    "BBY": ["Best Buy opens", "Best Buy closes", "Best Buy lifts", "Best Buy trims", "Best Buy adds"],
    "C": ["Citigroup lends", "Citigroup borrows", "Citigroup pays", "Citigroup hires", "Citigroup sees", "Citi trims"],
    "JNJ": [f"Johnson & Johnson {verb}" for verb in ("tests", "wins", "loses", "hires", "sees")],
}
CASES = [
    ("BA", "Boeing's jets fly again", "The company's jets fly again"),
    (
        "BA",
        "Why the BOEING Co. (NYSE: BA) beat Airbus, and $BA rose",
        "Why the company beat Airbus, and the company rose",
    ),
    ("BA", "Oil rises; Citigroup and BAE gain", "Oil rises; Citigroup and BAE gain"),
    ("BBY", "Best Buy is among the Best Stocks, a best buy", "The company is among the Best Stocks, a best buy"),
    ("C", "Citi likes Vitamin C, and C Stock rises", "The company likes Vitamin C, and the company Stock rises"),
    ("JNJ", "Ruling hurts Johnson & Johnson", "Ruling hurts the company"),
    ("MSFT", "Microsoft Corp. lifts MSFT", "The company lifts the company"),
    ("X.Y+", "Odd X.Y+ and XZY", "Odd the company and XZY"),
    ("BA", "Aeroco is its new name", "Aeroco is its new name"),
]


@pytest.fixture(scope="module")
def view(new_store):
    january = [
        ("2021-01-05 12:00", t, f"{text}: {n}") for t, texts in OPENINGS.items() for text in texts for n in range(3)
    ]
    february = [(f"2021-02-{day + 1:02} 12:00", ticker, text) for day, (ticker, text, _) in enumerate(CASES)]
    renamed = [("2021-02-25 12:00", "BA", f"Aeroco: {n}") for n in range(30)] + [
        ("2021-03-02 12:00", "BA", "Go Aeroco")
    ]
    store = new_store()
    store.ingest_articles(news(*january, *february, *renamed), timezone="UTC")
    return store.asof()


def test_names_and_tickers_are_hidden_and_the_rest_is_kept(view):
    articles = view.articles("2021-01-31", "2021-02-20")
    masked = mask(view, articles)
    assert masked["text"].tolist() == [expected for *_, expected in CASES]
    assert set(masked["ticker"]) == {"the company"}
    assert masked["article_id"].equals(articles["article_id"])


def test_a_new_name_is_known_from_the_next_month(view):
    assert mask(view, view.articles("2021-02-28"))["text"].tolist() == ["Go the company"]


def test_a_masked_text_depends_on_neither_later_rows_nor_the_window(view):
    whole = mask(view, view.articles()).set_index("article_id")["text"]
    for then, selection in ((view.earlier("2021-02-20"), {}), (view, {"tickers": "BA", "after": "2021-02-02"})):
        part = mask(then, then.articles(**selection)[::-1]).set_index("article_id")["text"]
        assert part.equals(whole[part.index])


def test_articles_without_a_known_name_are_marked(view):
    masked = mask(view, view.articles("2021-01-31", "2021-02-20"))
    assert masked["is_name_known"].tolist() == [ticker in OPENINGS for ticker, *_ in CASES]


@pytest.mark.usefixtures("results_measured_when_read")
def test_an_article_whose_name_is_not_known_gets_no_anonymized_score(news_store, caplog):
    """The store begins in October, so its names are known from November."""
    with pytest.raises(InputError, match="no company's name is known"):
        palm.score(news_store.asof("2020-10-30"), "tiny", after="2020-10-29", anonymize=True)
    for _ in range(2):
        result = palm.score(news_store.asof("2020-11-02"), "tiny", after="2020-10-29", anonymize=True)
    assert caplog.text.count("leaves out 12 of 24 articles") == 1
    assert [size.n_prompts for size in result.sizes] == [0, 0]
    query = "select run, month(trading_date), count(*) from scores group by all order by all"
    assert rows(news_store.asof(), query) == [("tiny", 10, 12), ("tiny", 11, 12), ("tiny-anonymized", 11, 12)]


def test_an_anonymized_run_is_set_against_the_plain_one(news_store):
    result = palm.score(news_store.asof(), "tiny", after="2020-12-15", anonymize=True)
    assert (result.run, result.base_run) == ("tiny-anonymized", "tiny")
    masked = mask(news_store.asof(), news_store.asof().articles("2020-12-15"))
    assert masked["text"].str.startswith("The company ").all()
    scores = masked.merge(news_store.asof().sql("from scores"), on="article_id").groupby(["run", "text"])["score"]
    spread = (scores.max() - scores.min()).groupby("run").max()
    assert spread["tiny-anonymized"] < 1e-4 < spread["tiny"]  # the same story about any company gets the same score
