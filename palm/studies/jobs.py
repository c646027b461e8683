"""A job is one pretrained checkpoint with all of its cells: fetched once, loaded once, and then let go."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field, replace

from palm.jobs import score as scoring
from palm.jobs.fit import FEWEST_TEXTS, fit_on
from palm.machine import Machine
from palm.models.settings import ModelError
from palm.studies.cells import Outcome
from palm.studies.grouping import grouped
from palm.studies.inputs import Inputs
from palm.studies.spec import Settings
from pitstore import Checkpoint, PitstoreError, Run
from pitstore.registry import hub_cache
from pitstore.storage.digests import digest

log = logging.getLogger(__name__)


class TooLittleText(Exception):
    """Skips a cell, which is no failure."""


@dataclass
class Job:
    inputs: Inputs
    base: Checkpoint
    cells: list[Settings]
    precision: str | None  # as the study sets it, or as this base's earlier cells had it
    keep_weights: bool = False
    outcomes: dict[Settings, Outcome] = field(default_factory=dict)

    def run(self, machine: Machine) -> dict[Settings, Outcome]:
        """Do whatever the cells lack. A failure becomes the outcome of the cells that it touches, and of no others."""
        self.outcomes = dict.fromkeys(self.cells, Outcome())
        machine.precision = self.precision
        with self._attempt(self.cells), nullcontext() if self.keep_weights else hub_cache.borrowed(self.base):
            for cell in self.cells:
                if self.inputs.window(cell).articles.empty:
                    self._note([cell], status="skipped", reason="There are no articles in its window.")
            if self._pending():
                self._compute(machine)
        return self.outcomes

    def _compute(self, machine: Machine) -> None:
        base = machine.identify(self.inputs.strict, self.base)[0]
        machine.precision = machine.arithmetic(base)["precision"]
        self._note(self.cells, precision=machine.precision)
        base_runs = self._score(machine, base, self._pending(), {})
        self._note([cell for cell in self._pending() if cell.vintages == "ineligible"], status="done")
        for cells in grouped(self._pending(), adapter_settings):
            with self._attempt(cells):
                adapter = self._fit(machine, base, cells[0])
                self._note(cells, adapter=adapter.name)
                self._note(self._score(machine, adapter, cells, base_runs), status="done")

    def _fit(self, machine: Machine, base: Checkpoint, cell: Settings) -> Checkpoint:
        adapter, is_scrambled = base, cell.text == "scrambled"
        for asof, after, until in self.inputs.stretches(cell, base):
            then = self.inputs.view(cell).earlier(asof)
            texts = then.training_set(after, until, **cell.sample)
            if len(texts.texts) < FEWEST_TEXTS:
                raise TooLittleText(
                    f"An adapter needs {FEWEST_TEXTS} distinct texts, and there are {len(texts.texts)}."
                )
            adapter = fit_on(then, adapter, texts, cell.fit, machine, scrambled=is_scrambled)
        return adapter

    def _score(
        self, machine: Machine, model: Checkpoint, cells: Sequence[Settings], base_runs: dict[Settings, Run]
    ) -> dict[Settings, Run]:
        """Score each cell's window with one model. All windows and wordings under a readout share one pass."""
        runs: dict[Settings, Run] = {}

        def is_marked(cell: Settings) -> bool:
            return model.is_lookahead or cell.vintages == "ineligible"

        for group in grouped(cells, lambda cell: (cell.readout, is_marked(cell))):
            view = self.inputs.view(group[0]) if is_marked(group[0]) else self.inputs.strict
            with self._attempt(group):
                jobs, planned = {}, {}
                for cell in group:
                    articles, window = self.inputs.window(cell)
                    # The articles are among a run's settings, so nothing can extend it beyond the study's window.
                    settings = scoring.reading_settings(cell.readout, cell.wording) | machine.arithmetic(model)
                    settings |= cell.sample | {"from": cell.asof, "until": cell.until, "articles": window[:16]}
                    name = f"{model.name[:190]}@{digest(settings)[:8]}"
                    if name not in jobs:
                        run = view.plan_run(name, model, settings, articles["available_at"].min(), base_runs.get(cell))
                        jobs[name] = scoring.plan(view, run, model, articles)
                    planned[cell] = jobs[name].run
                scoring.complete_together(view, list(jobs.values()), machine)
                for cell, run in planned.items():
                    self._note([cell], **{"run" if model.parent else "base_run": run.name})
                runs |= planned
        return runs

    def _pending(self) -> list[Settings]:
        return [cell for cell, outcome in self.outcomes.items() if outcome.status == "pending"]

    def _note(self, cells: Iterable[Settings], **parts: str | None) -> None:
        for cell in cells:
            self.outcomes[cell] = self.outcomes[cell]._replace(**parts)  # type: ignore[arg-type]

    @contextmanager
    def _attempt(self, cells: Sequence[Settings]) -> Iterator[None]:
        try:
            yield
        except TooLittleText as error:
            self._note(cells, status="skipped", reason=str(error))
        except Exception as error:
            is_refusal = isinstance(error, PitstoreError | ModelError)
            reason = str(error) if is_refusal else f"{type(error).__name__}: {error}"
            log.warning("%s failed: %s", self.base.name, reason)
            self._note(set(cells) & set(self._pending()), status="failed", reason=reason[:500])


def adapter_settings(cell: Settings) -> Settings:
    """Equal for cells that share an adapter."""
    return replace(cell, readout="", wording="", until=cell.until if cell.text == "past-date" else cell.asof)
