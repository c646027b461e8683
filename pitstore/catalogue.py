"""Checkpoints whose cutoffs are known, so that a name is enough to use one."""

from typing import NamedTuple

from pitstore.errors import InputError

__all__ = ["SUITES", "find", "suite"]


class Entry(NamedTuple):
    name: str
    suite: str | None
    source: str
    cutoff: str


# Each suite has one vintage a year, cut on 31 December: its hub id, first year and last year.
SUITES = {
    "chronogpt": ("manelalab/chrono-gpt-v1-{}1231", 1999, 2024),
    "chronogpt-instruct": ("manelalab/chrono-gpt-instruct-v1-{}1231", 2004, 2024),
    "datedgpt": ("datedgpt/datedgpt-{}-base", 2013, 2024),
    "pit-4b": ("Diamegs/PIT-4B-{}12", 2013, 2024),
    "pit-1b": ("Diamegs/PIT-1B-{}12", 2013, 2024),
    "timagpt": ("Ti-Ma/TiMaGPT2-{}", 2011, 2022),
}

ENTRIES = {
    entry.name: entry
    for entry in (
        *(
            Entry(f"{suite}-{year}", suite, source.format(year), f"{year}-12-31")
            for suite, (source, first, last) in SUITES.items()
            for year in range(first, last + 1)
        ),
        # PIT's public snapshots of 2015 are November's.
        Entry("pit-4b-2015", "pit-4b", "Diamegs/PIT-4B-201511", "2015-11-30"),
        Entry("pit-1b-2015", "pit-1b", "Diamegs/PIT-1B-201511", "2015-11-30"),
        # These were not built to be point-in-time, so the only safe cutoff is the day of release.
        Entry("gpt2", None, "openai-community/gpt2", "2019-02-28"),
        Entry("distilgpt2", None, "distilbert/distilgpt2", "2019-10-03"),
        Entry("smollm2-135m", None, "HuggingFaceTB/SmolLM2-135M", "2024-11-01"),
    )
}


def find(name_or_source: str) -> Entry | None:
    wanted = name_or_source.lower()
    return next((entry for entry in ENTRIES.values() if wanted in (entry.name, entry.source.lower())), None)


def suite(name: str) -> list[Entry]:
    if name.lower() not in SUITES:
        raise InputError(f"Unknown suite {name!r}. The catalogue has {', '.join(SUITES)}.")
    return [entry for entry in ENTRIES.values() if entry.suite == name.lower()]
