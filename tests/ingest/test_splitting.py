"""Splitting a file of articles in any way, or joining several, stores the same rows. The articles are synthetic."""

import csv
import random
from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo

import pytest
from support import rows

COLUMNS = ["published_at", "tickers", "title", "known_at", "updated", "story_id"]
ZONES = [UTC, ZoneInfo("America/New_York"), ZoneInfo("America/Los_Angeles")]
DAYS = [date(2020, 1, 6), date(2020, 1, 7), date(2020, 3, 8), date(2020, 7, 2), date(2020, 11, 1), date(2020, 11, 27)]
TICKERS = ["ELM", "FIR", "NA", "ELM, FIR", "['FIR', 'OAK']", '["ELM", "OAK"]']


def stamp(draw, day):
    """Mostly midnights, spelled in their own zone, in another, or in none."""
    clock = draw.choice([time.min, time.min, time.min, time(1, 30), time(10), time(16)])
    moment = datetime.combine(day, clock, draw.choice(ZONES))
    elsewhere = moment.astimezone(draw.choice(ZONES))
    return draw.choice([str(day), f"{day} {clock}", moment.isoformat(), elsewhere.isoformat(), elsewhere.isoformat()])


def some_later_stamp(draw, day, chance):
    return stamp(draw, day + timedelta(days=draw.randint(-1, 3))) if draw.random() < chance else ""


def articles(draw):
    """Each story comes up to three times, with other tickers, known-at times, edit times or vendor's ids."""
    for number in range(20):
        day = draw.choice(DAYS)
        published_at = stamp(draw, day)
        for _ in range(draw.randint(1, 3)):
            yield [
                published_at,
                draw.choice(TICKERS),
                f"Story {number % 15}",
                some_later_stamp(draw, day, 0.4),
                some_later_stamp(draw, day, 0.2),
                draw.choice([f"v{number}", f"v{number}", f"w{number}", ""]),
            ]


def split(draw, items, n_parts):
    """Parts of uneven sizes, none of them empty, in any order."""
    shuffled = draw.sample(items, len(items))
    cuts = sorted(draw.sample(range(1, len(items)), n_parts - 1))
    return [shuffled[start:end] for start, end in zip([0, *cuts], [*cuts, len(items)], strict=True)]


def write_csv(path, records):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([COLUMNS, *records])
    return path


def stored(store, calls, zone):
    for files in calls:
        store.ingest_articles(files, timezone=zone)
    return rows(store.asof(), "from articles order by all")


@pytest.mark.parametrize("seed", range(6))
def test_any_split_of_a_file_stores_the_same_rows(new_store, tmp_path, seed):
    draw = random.Random(seed)
    records, zone = list(articles(draw)), str(draw.choice(ZONES))
    whole = stored(new_store(), [[write_csv(tmp_path / "whole.csv", records)]], zone)

    parts = split(draw, records, draw.choice([2, 5, 12]))
    files = [write_csv(tmp_path / f"{number}.csv", part) for number, part in enumerate(parts)]
    assert stored(new_store(), split(draw, files, 1), zone) == whole
    assert stored(new_store(), split(draw, files, draw.randint(2, len(files))), zone) == whole
