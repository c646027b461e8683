"""News for the model benchmarks: real where the given folder has some, else synthetic and labelled so."""

import csv
import gzip
import random
from pathlib import Path
from typing import NamedTuple

WORDS = """shares stock market profit revenue quarter outlook analysts investors company board dividend deal price
target growth sales earnings guidance report bank oil chip retail beats misses raises cuts expects announces sees
rise fall gain drop higher lower strong weak record new its the of to in on and for after as"""
MIN_SUMMARY = 40


class News(NamedTuple):
    label: str
    articles: list[tuple[str, str]]  # ticker and text, in a fixed random order


def read_news(folder: Path | None, kind: str) -> News:
    """`headlines` or `summaries` from the largest suitable file below `folder` that has FNSPID's columns."""
    files = sorted(folder.rglob("*.csv*")) if folder else []
    found = {path: _articles(path, kind) for path in files}
    path = max(found, key=lambda path: len(found[path]), default=None)
    if path is None or not found[path]:
        return News(f"synthetic {kind}", synthetic(4000, *((6, 16) if kind == "headlines" else (40, 170))))
    random.Random(0).shuffle(found[path])
    return News(f"{kind} from {path.name}", found[path])


def synthetic(count: int, shortest: int, longest: int, seed: int = 0) -> list[tuple[str, str]]:
    """Random words under random tickers."""
    draw, words = random.Random(seed), WORDS.split()
    tickers = ["".join(draw.choices("ABCDEFGHIJKLMNOP", k=draw.randint(2, 4))) for _ in range(1 + count // 40)]
    return [
        (draw.choice(tickers), " ".join(draw.choices(words, k=draw.randint(shortest, longest)))) for _ in range(count)
    ]


def _articles(path: Path, kind: str) -> list[tuple[str, str]]:
    csv.field_size_limit(2**30)
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8", newline="") as file:
        reader = csv.DictReader(file)
        if not {"Stock_symbol", "Article_title", "Lsa_summary"} <= set(reader.fieldnames or ()):
            return []
        rows = [(row["Stock_symbol"], row["Article_title"], row["Lsa_summary"]) for row in reader]
    if kind == "headlines":
        articles = [(ticker, title) for ticker, title, _ in rows]
    else:
        articles = [(ticker, f"{title}. {summary}") for ticker, title, summary in rows if len(summary) >= MIN_SUMMARY]
    return list(dict.fromkeys(articles))  # repeats would flatter the side that computes them once
