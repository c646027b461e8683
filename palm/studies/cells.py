"""A study is a table of cells, one for each variant and checkpoint. The store keeps what became of each."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import NamedTuple

from palm.studies.spec import HEADLINE, Spec, Variant
from pitstore import Checkpoint, InputError, LookaheadError, PitstoreError, View
from pitstore.registry import catalogue

MOST_CELLS = 10_000


class Cell(NamedTuple):
    variant: Variant
    base: Checkpoint

    @property
    def key(self) -> str:
        """Equal for cells that need the same work, whatever their arm, target or study."""
        return f"{self.variant.settings.key} {self.base.name}"


class Outcome(NamedTuple):
    status: str = "pending"  # or done, skipped or failed
    base_run: str | None = None
    run: str | None = None
    adapter: str | None = None
    reason: str = ""
    precision: str | None = None
    data: str | None = None  # the state of the store's data for which this holds

    def is_final(self, data: str) -> bool:
        return self.status in ("done", "skipped") and self.data == data


def cells_of(view: View, spec: Spec) -> list[Cell]:
    """Each variant with the checkpoints that are eligible at its decision date, or those that are not if it says so."""
    registered = {model.name: model for model in view.checkpoints() if model.source and not model.parent}

    @cache
    def suite(name: str) -> list[Checkpoint]:
        listed = catalogue.suite(name) if name.lower() in catalogue.SUITES else []
        members = {e.name: Checkpoint(e.name, e.suite, e.source, view.instant(e.cutoff)) for e in listed}
        label = listed[0].suite if listed else name
        members |= {n: replace(m, suite=label) for n, m in registered.items() if n in members or m.suite == label}
        if not members:
            known = sorted({*catalogue.SUITES, *(model.suite for model in registered.values() if model.suite)})
            raise InputError(f"There is no suite {name!r}. The suites: {', '.join(known)}.")
        return sorted(members.values(), key=lambda model: (model.cutoff, model.name))

    @cache
    def checkpoint(name: str) -> list[Checkpoint]:
        model = registered.get(name) or view.lineage(name)[-1]
        if model.parent or not model.source:
            raise InputError(f"{name!r} is not a pretrained checkpoint with a source, so a study cannot adapt it.")
        entry = catalogue.find(model.name)  # a copy under a catalogue name is still of that suite
        return [replace(model, suite=model.suite or (entry.suite if entry else None))]

    cells = []
    for variant in spec.variants:
        pool: dict[str, Checkpoint] = {}
        for key, find in (("checkpoints", checkpoint), ("suites", suite)):
            try:
                pool |= {model.name: model for name in getattr(variant, key) for model in find(name)}
            except PitstoreError as error:
                raise type(error)(f"{key_of(spec, variant, key)}: {error}") from None
        wants_eligible, asof = variant.settings.vintages == "eligible", variant.settings.asof
        visible = (model for model in pool.values() if model.cutoff <= view.asof)
        cells += [Cell(variant, model) for model in visible if (model.cutoff <= asof) == wants_eligible]
    if len(cells) > MOST_CELLS:
        raise InputError(f"The study has {len(cells):,} cells (variants × checkpoints); the limit is {MOST_CELLS:,}.")
    return cells


def check(view: View, spec: Spec, cells: Sequence[Cell]) -> None:
    """Refuse a study that cannot mean what it says."""
    for arm in dict.fromkeys(variant.arm for variant in spec.variants):
        variants = [variant for variant in spec.variants if variant.arm == arm]
        own, first = [cell for cell in cells if cell.variant.arm == arm], variants[0]
        asof = max(variant.settings.asof for variant in variants)
        if asof > view.asof:
            raise LookaheadError(f"{key_of(spec, first, 'asof')}: {view.show(asof)} is after {view.show(view.asof)}.")
        where = key_of(spec, first, "checkpoints")
        if first.settings.vintages == "eligible" and (arm == HEADLINE or where.startswith("arms.")):
            for model in (view.lineage(name)[-1] for name in {*first.checkpoints} - {cell.base.name for cell in own}):
                if model.cutoff > asof:
                    raise LookaheadError(
                        f"{where}: {model.name!r} is not eligible as of {view.show(asof)}: its cutoff is "
                        f"{view.show(model.cutoff)}."
                    )
        if not own:
            raise InputError(
                f"{key_of(spec, first, 'asof')}: {arm} has no {first.settings.vintages} checkpoint as of "
                f"{view.show(asof)}."
            )
        if first.kind == "validate_from" and not any(cell.variant.is_validation for cell in own):
            raise InputError(f"arms.{arm}.validate_from: no checkpoint is eligible as early as that.")


def key_of(spec: Spec, variant: Variant, key: str) -> str:
    """Where in the file a variant's setting comes from."""
    return f"arms.{variant.arm}.{key}" if key in spec.document.get("arms", {}).get(variant.arm, {}) else key


def select(cells: Sequence[Cell], only: Collection[str]) -> list[Cell]:
    """The cells of the named arms, for the named suites or checkpoints. Naming none of either kind takes them all."""
    arms = dict.fromkeys(cell.variant.arm for cell in cells)
    suites = dict.fromkeys(cell.base.suite for cell in cells if cell.base.suite)
    models = {*suites, *(cell.base.name for cell in cells)}
    if unknown := [name for name in only if name not in arms and name not in models]:
        raise InputError(
            f"--only {unknown[0]}: that is no checkpoint of this study, nor one of its arms and suites: "
            f"{', '.join([*arms, *suites])}."
        )
    chosen_arms, chosen_models = arms.keys() & only, set(only) - arms.keys()
    chosen = [
        cell
        for cell in cells
        if cell.variant.arm in (chosen_arms or arms) and {cell.base.name, cell.base.suite} & (chosen_models or models)
    ]
    if not chosen:
        raise InputError(f"No cell of the study is in all of: {', '.join(only)}.")
    return chosen


def data_state(view: View, spec: Spec) -> str:
    """Changes whenever the articles that a study reads, or the results that it has, may have changed."""
    if all(variant.settings.until <= view.asof for variant in spec.variants):
        return str(view.data_load())
    return f"{view.data_load()} {view.sql('select count(*) from articles').iat[0, 0]}"


def recorded(view: View, data: str) -> dict[str, Outcome]:
    """What all of the store's studies know about each cell, a final outcome before any other."""
    found = [
        (key, Outcome(*outcome)) for record in view.studies().values() for key, outcome in record["outcomes"].items()
    ]
    return dict(sorted(found, key=lambda item: item[1].is_final(data)))


def record(view: View, spec: Spec, cells: Sequence[Cell], news: Mapping[str, Outcome], data: str) -> None:
    """Record the study. The others' outcomes are read afresh, since another process may be running another part."""
    outcomes = recorded(view.unpinned(), data) | dict(news)
    own = {cell.key: outcomes[cell.key] for cell in cells if cell.key in outcomes}
    view.record_study(spec.name, {"document": spec.document, "recipe": spec.recipe, "outcomes": own})
