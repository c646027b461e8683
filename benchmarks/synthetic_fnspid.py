"""Writes SYNTHETIC files with FNSPID's layout, sizes and mix of origins. At scale 1: 15.5M records and 30M prices."""

import zipfile
from pathlib import Path
from typing import NamedTuple

import exchange_calendars
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

HEADER = (
    "Unnamed: 0,Date,Article_title,Stock_symbol,Url,Publisher,Author,Article,"
    "Lsa_summary,Luhn_summary,Textrank_summary,Lexrank_summary\r\n"
)
N_PRICE_FILES, N_PRICE_ROWS, BLOCK = 7_693, 29_677_722, 25_000


class Origin(NamedTuple):
    host: str
    n_records: int
    has_ticker: bool
    n_body_sentences: int
    n_summary_sentences: int
    share_timed: float
    years: tuple[str, str]


ORIGINS = [
    Origin("www.nasdaq.com", 2_491_785, True, 30, 4, 0.011, ("2009", "2024")),
    Origin("www.benzinga.com", 1_529_287, True, 0, 0, 0.037, ("2009", "2020-06")),
    Origin("seekingalpha.com", 1_723_600, True, 0, 0, 0, ("2009", "2020-06")),
    Origin("www.reuters.com", 8_556_310, False, 0, 0, 0.999, ("2007", "2017")),
    Origin("lenta.ru", 800_975, False, 17, 0, 0, ("1999", "2020")),
    Origin("www.bloomberg.com", 447_342, False, 18, 0, 0, ("2006", "2014")),
]


def tickers(scale: float) -> list[str]:
    numbers = np.linspace(0, 26**4 - 1, max(2, round(N_PRICE_FILES * scale)), dtype=int)
    return ["".join(chr(65 + number // 26**place % 26) for place in (3, 2, 1, 0)) for number in numbers]


def write(folder: Path, scale: float) -> None:
    rng = np.random.default_rng(0)
    for name in ("Stock_news", "Stock_price"):
        (folder / name).mkdir(parents=True, exist_ok=True)
    _write_news(folder / "Stock_news/nasdaq_exteral_data.csv", scale, rng)
    _write_prices(folder / "Stock_price/full_history.zip", scale, rng)


def _join(*parts: object, between: str = "") -> pa.Array:
    return pc.binary_join_element_wise(*parts, between)


def _write_news(path: Path, scale: float, rng: np.random.Generator) -> None:
    letters = np.array(list("eeeettaaooiinnsshhrdlcumwfgypbvk"))
    words = ["".join(rng.choice(letters, rng.integers(2, 10))) + "," * (rng.random() < 0.08) for _ in range(30_000)]
    words[40] = '""quoted""'
    vocabulary, symbols = pa.array(words), pa.array(tickers(scale))

    def phrases(n: int, length: int) -> pa.Array:
        return _join(
            *(vocabulary.take((len(words) ** rng.random(n)).astype(int) - 1) for _ in range(length)), between=" "
        )

    sentences = _join(phrases(200_000, 21), ".")

    def prose(n: int, length: int, between: str) -> pa.Array | str:
        picks = (sentences.take(rng.integers(len(sentences), size=n)) for _ in range(length))
        return _join('"', _join(*picks, between=between), '"') if length else ""

    with path.open("wb") as file:
        file.write(HEADER.encode())
        for origin in ORIGINS:
            total = round(origin.n_records * scale)
            first, last = (np.datetime64(year, "s").astype(int) for year in origin.years)
            owner = np.sort(rng.integers(len(symbols), size=total))
            seconds = rng.integers(first, last, total)
            seconds = np.where(rng.random(total) < origin.share_timed, seconds, seconds // 86400 * 86400)
            seconds = seconds[np.lexsort((-seconds, owner))]  # by ticker, newest first
            for start in range(0, total, BLOCK):
                rows = np.arange(start, min(start + BLOCK, total))
                n, number = len(rows), pa.array(rows).cast(pa.string())
                stamps = pa.array(seconds[rows], pa.timestamp("s")).cast(pa.string())
                slug = f"https://{origin.host}/articles/a-slug-of-about-the-usual-length-for-these-sites-"
                cells = [
                    *(_join(number, ".0"), _join(stamps, " UTC"), _join('"', phrases(n, 10), '"')),
                    symbols.take(owner[rows]) if origin.has_ticker else "",
                    *(_join(slug, number, "-", pc.utf8_slice_codeunits(stamps, 0, 10)), "", ""),
                    prose(n, origin.n_body_sentences, "\n"),
                    *(prose(n, origin.n_summary_sentences, " ") for _ in range(4)),
                ]
                file.write(_bytes(_join(_join(*cells, between=","), "\r\n")))


def _write_prices(path: Path, scale: float, rng: np.random.Generator) -> None:
    sessions = exchange_calendars.get_calendar("XNYS", start="1990-01-01", end="2023-12-28").sessions
    dates = pa.array(sessions[::-1].strftime("%Y-%m-%d").tolist())
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for ticker in tickers(scale):
            n = int(rng.integers(2, 2 * N_PRICE_ROWS // N_PRICE_FILES))
            bars = 50 * np.exp(rng.normal(0, 0.02, n).cumsum() + rng.normal(0, 0.01, (4, n)))
            bars = bars.round(2).astype(np.float32)  # cents in single precision, printed in full, as Yahoo's are
            numbers = [100 * rng.integers(10**4, size=n), *bars.astype(float), (bars[3] * 0.9).astype(float)]
            lines = _join(dates[:n], *(pa.array(column).cast(pa.string()) for column in numbers), between=",")
            body = b"date,volume,open,high,low,close,adj close\n" + _bytes(_join(lines, "\n"))
            archive.writestr(f"full_history/{ticker}.csv", body)
            archive.writestr(f"__MACOSX/full_history/._{ticker}.csv", b"\0\5\26\7")


def _bytes(lines: pa.Array) -> bytes:
    return lines.buffers()[2].to_pybytes()[: pc.sum(pc.binary_length(lines)).as_py()]
