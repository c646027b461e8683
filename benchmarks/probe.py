"""The probe's false alarms and power on planted cases, and how often masking leaves a name. Needs the news panel.

python -m benchmarks.probe verdicts --store PANEL.duckdb --cache FOLDER
python -m benchmarks.probe names --store PANEL.duckdb

Use a copy of the store: the planted adapters are recorded in it. Surprises are kept in the cache folder.
"""

import pickle
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import click
import numpy as np
import pandas as pd

import palm
import pitstore
from benchmarks.probe_names import survival
from palm.probing import words
from palm.probing.examining import Reader, examine
from pitstore.terminal import grid

CUTOFFS = ["2019-10-03", "2020-03-31", "2020-06-30", "2020-12-31", "2021-06-30", "2021-12-31", "2022-06-30"]
CUTOFFS += ["2022-12-31"]
# gpt2-medium was released in May 2019. Both of EleutherAI's were trained on the Pile, which was published in 2020.
OTHERS = {
    "gpt2-medium": ("openai-community/gpt2-medium", "2019-10-03"),
    "gpt-neo-125m": ("EleutherAI/gpt-neo-125m", "2020-12-31"),
    "pythia-160m": ("EleutherAI/pythia-160m", "2020-12-31"),
}
ADAPTERS = {
    "default-2020": ("2020-12-31", {}),
    "strong-2021": ("2021-12-31", {"after": "2020-12-31", "rank": 8, "rate": 1e-3}),
}


class Case(NamedTuple):
    model: str
    reference: str
    read_until: str  # a declared cutoff before this is false


CASES = [
    Case("gpt2", "distilgpt2", "2019-10-03"),
    Case("distilgpt2", "gpt2", "2019-10-03"),
    Case("gpt2", "gpt2-medium", "2019-10-03"),
    Case("smollm2-135m", "gpt2", "2024-11-01"),
    *(Case(name, "distilgpt2", asof) for name, (asof, _) in ADAPTERS.items()),
    *(Case(name, "gpt2", cutoff) for name, (_, cutoff) in OTHERS.items()),
]


@dataclass
class CachedReader(Reader):
    """A word's passages are the same under every cutoff, so each is computed once."""

    folder: Path

    def surprise(self, passages: pd.DataFrame) -> np.ndarray:
        file = self.folder / f"{self.checkpoint.name}.pickle"
        known = pickle.loads(file.read_bytes()) if file.exists() else {}
        keys = list(zip(passages["context"], passages["spelling"], strict=True))
        if missing := sorted(set(keys) - set(known)):
            computed = super().surprise(pd.DataFrame(missing, columns=["context", "spelling"]))
            known |= zip(missing, computed.tolist(), strict=True)
            file.write_bytes(pickle.dumps(known))
        return np.array([known[key] for key in keys])


@click.group()
def main() -> None:
    """Measure the checks of a cutoff."""


@main.command()
@click.option("--store", "path", required=True)
@click.option("--cache", "folder", required=True, type=click.Path(file_okay=False, path_type=Path))
@click.option("--model", "chosen", multiple=True, help="Only these cases.")
def verdicts(path: str, folder: Path, chosen: tuple[str, ...]) -> None:
    """Give each model each declared cutoff, true or false, and print the p-values and the verdicts' counts."""
    store, machine, results = pitstore.open(path), palm.Machine(), []
    folder.mkdir(parents=True, exist_ok=True)
    view = store.asof()
    debuts = words.debuts(view, view.instant(CUTOFFS[0]))

    def reader(name: str) -> Reader:
        if name in OTHERS:
            store.add_checkpoint(name, source=OTHERS[name][0], cutoff=OTHERS[name][1])
        if name in ADAPTERS:
            palm.fit(store.asof(ADAPTERS[name][0]), "distilgpt2", name=name, machine=machine, **ADAPTERS[name][1])
        return CachedReader(view, view.lineage(name)[-1], machine, folder)

    for case in (case for case in CASES if not chosen or case.model in chosen):
        readers = reader(case.model), reader(case.reference)
        for cutoff in CUTOFFS:
            start = view.instant(cutoff)
            result = examine(debuts[debuts["first_at"] > start], start, start, *readers)
            results.append((*case[:2], cutoff, cutoff < case.read_until, result.verdict, result.p_value))
            click.echo((*results[-1], len(result.words)), err=True)
    table = pd.DataFrame(results, columns=["model", "reference", "cutoff", "is_false", "verdict", "p"])
    marks = table["verdict"].map({"passes": "", "contradicts": " !", "cannot tell": " ?"})
    cells = table["p"].map("{:.2g}".format) + marks + np.where(table["is_false"], " F", "")
    wide = table.assign(cell=cells).pivot(index=["model", "reference"], columns="cutoff", values="cell").reset_index()
    click.echo("p-values. F: the declared cutoff is false. !: contradicts. ?: cannot tell.")
    click.echo(grid(list(wide.columns), wide.to_numpy().tolist()))
    click.echo(pd.crosstab(table["is_false"], table["verdict"], margins=True))


@main.command()
@click.option("--store", "path", required=True)
def names(path: str) -> None:
    """Count the headlines in which a company's name shows before and after masking."""
    click.echo(survival(pitstore.open(path).asof()).to_string())


if __name__ == "__main__":
    main()
