"""A study's file: read it, name any mistake by its key, and expand its arms into variants."""

import difflib
import itertools
import json
import math
import os
import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, fields, replace
from datetime import datetime, time, timedelta
from functools import cached_property
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

from palm.models.settings import PRECISIONS, READOUTS, WORDINGS, FitSettings, ModelError, check_positive
from pitstore import InputError, times
from pitstore.reading import sampling
from pitstore.storage.digests import digest
from pitstore.view import TARGETS

Source = str | os.PathLike | Mapping[str, Any]

BUILT_IN = Path(__file__).with_name("builtin")
HEADLINE = "headline"
MOST_VARIANTS = 500
# What the authors' code does where it differs from their paper.
RECIPES: dict[str, dict[str, Any]] = {
    "authors": {
        "readout": "first-token",
        "projections": "authors",
        "padding_in_loss": True,
        "norm_eps": 2**-7,
        "target": "paper",
        "allow_lookahead": True,
    }
}

FIT_KEYS = tuple(field.name for field in fields(FitSettings))
CHOICES = {
    "readout": READOUTS,
    "wording": tuple(WORDINGS),
    "target": TARGETS,
    "precision": PRECISIONS,
    "schedule": ("once", "yearly"),
    "text": ("unread", "scrambled", "before-cutoff", "past-date"),
    "vintages": ("eligible", "ineligible"),
}
DATES = ("start", "asof", "until", "validate_from")
LISTS = ("suites", "checkpoints", "feeds", "tickers")
FLAGS = ("allow_lookahead", "continued_pretraining")
KEYS = (*FIT_KEYS, *CHOICES, *DATES, *LISTS, *FLAGS, "per_day", "share", "norm_eps", "note")
ONLY_AT_THE_TOP = ("precision", "norm_eps")  # a base is loaded once
ONLY_IN_AN_ARM = ("text", "vintages", "validate_from", "continued_pretraining")
NEVER_SWEPT = (*LISTS, *FLAGS, "validate_from", "note")
LOOKAHEAD = {"text": "past-date", "vintages": "ineligible", "target": "paper"}
# The first of these keys that an arm sets decides which analysis takes it. Any other arm is a sensitivity check.
KINDS = ("validate_from", "vintages", "continued_pretraining", "text", "wording", "target")


@dataclass(frozen=True)
class Settings:
    """All that decides a checkpoint's adapter and scores. The window is (asof, until]."""

    asof: datetime
    until: datetime
    fit: FitSettings
    start: datetime = times.START_OF_TIME  # no adapter reads text up to this instant
    per_day: int | None = sampling.DEFAULT_PER_DAY
    feeds: tuple[str, ...] | None = None
    tickers: tuple[str, ...] | None = None
    text: str = "unread"
    share: float = 1.0
    schedule: str = "once"
    vintages: str = "eligible"
    readout: str = "exact"
    wording: str = "paper"
    precision: str | None = None
    norm_eps: float | None = None

    @cached_property
    def key(self) -> str:
        return digest(asdict(self))[:16]

    @property
    def sample(self) -> dict[str, Any]:
        return {"per_day": self.per_day, "feeds": self.feeds, "tickers": self.tickers}

    @property
    def is_lookahead(self) -> bool:
        return self.text == "past-date" or self.vintages == "ineligible"


@dataclass(frozen=True, eq=False)
class Variant:
    """One point of an arm. `chosen` holds the values by which it departs from the headline."""

    arm: str
    kind: str
    chosen: dict[str, Any]
    settings: Settings
    suites: tuple[str, ...]
    checkpoints: tuple[str, ...]
    target: str
    note: str
    is_validation: bool = False

    @property
    def label(self) -> str:
        return ", ".join(f"{key} = {_spell(value)}" for key, value in self.chosen.items()) or self.arm

    @property
    def work(self) -> tuple[Settings, tuple[str, ...], tuple[str, ...]]:
        """Equal for variants that have the same scores."""
        return self.settings, self.suites, self.checkpoints

    @property
    def is_lookahead(self) -> bool:
        return self.settings.is_lookahead or self.target == "paper"


@dataclass(frozen=True)
class Spec:
    """`document` is the file's content, with any recipe applied. The first variant is the headline."""

    name: str
    document: dict[str, Any]
    recipe: str | None
    variants: list[Variant]


def read(source: Source) -> tuple[str, dict[str, Any]]:
    """The name and content of a built-in study, a TOML file or a mapping. The name is `name`, else the file's."""
    if isinstance(source, Mapping):
        default, document = "study", source
    else:
        default, document = Path(source).stem, _parse_toml(source)
    plain = json.loads(json.dumps(dict(document), default=_plain))
    if not isinstance(name := plain.pop("name", default), str):
        raise InputError(f"name: must be text, not {name!r}.")
    return name, plain


def _plain(value: Any) -> Any:
    """What TOML would hold for a date, or for a notebook's range, array or NumPy number."""
    if isinstance(value, range):
        return list(value[: MOST_VARIANTS + 1])  # a longer one is refused all the same
    return value.tolist() if hasattr(value, "tolist") else str(value)


def text_of(source: str | os.PathLike) -> str:
    built_in = {file.stem: file for file in sorted(BUILT_IN.glob("*.toml"))}
    path = built_in.get(str(source), Path(source))
    if not path.is_file():
        raise InputError(f"{source} is neither a file nor a built-in study ({', '.join(built_in)}).")
    try:
        return path.read_text("utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"{source} is not TOML: {error}.") from None


def _parse_toml(source: str | os.PathLike) -> dict[str, Any]:
    try:
        return tomllib.loads(text_of(source))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{source} is not TOML: {error}.") from None


def parse(name: str, document: Mapping[str, Any], zone: ZoneInfo, recipe: str | None = None) -> Spec:
    top = dict(document)
    arms = top.pop("arms", {})
    if not isinstance(arms, dict) or not all(isinstance(arm, dict) for arm in arms.values()):
        raise InputError("arms: give each arm a table of its own, such as [arms.rank].")
    if HEADLINE in arms:
        raise InputError(f"arms.{HEADLINE}: that is the name of the settings at the top. Choose another.")
    _check_keys(top, "", ONLY_IN_AN_ARM, "belongs in an arm")
    for key in ("asof", "until"):
        if key not in top:
            raise InputError(f"{key}: missing. A study needs a decision date, asof, and its window's end, until.")
    variants = [_variant(HEADLINE, top, {}, zone)]
    for arm, table in arms.items():
        if not (arm and arm.isprintable()):
            raise InputError(f"arms: {arm!r} cannot name an arm. Use printable characters.")
        _check_keys(table, f"arms.{arm}.", ONLY_AT_THE_TOP, "is the same for all arms, and belongs at the top")
        variants += _expand(arm, top, table, zone, MOST_VARIANTS - len(variants))
    return Spec(name, dict(document), recipe, variants)


def _check_keys(table: Mapping[str, Any], where: str, misplaced: tuple[str, ...], why: str) -> None:
    for key in table:
        if key in misplaced:
            raise InputError(f"{where}{key}: {why}.")
        if key not in KEYS:
            near = difflib.get_close_matches(key, KEYS if where else (*KEYS, "arms", "name"), 1)
            hint = f"Did you mean {near[0]}?" if near else f"The keys are {', '.join(sorted(KEYS))}."
            raise InputError(f"{where}{key}: unknown key. {hint}")


def _expand(arm: str, top: dict[str, Any], table: dict[str, Any], zone: ZoneInfo, room: int) -> Iterator[Variant]:
    """A list of values is a sweep, and several lists are a grid."""
    where = f"arms.{arm}"
    swept = {key: value for key, value in table.items() if isinstance(value, list) and key not in NEVER_SWEPT}
    for key, values in swept.items():
        if not values or len(set(map(repr, values))) < len(values):
            raise InputError(f"{where}.{key}: a sweep needs at least one value, and each only once.")
    if math.prod(map(len, swept.values())) * (1 + ("validate_from" in table)) > room:
        raise InputError(f"{where}: with this arm the study has more than {MOST_VARIANTS} variants. Split it.")
    for point in itertools.product(*swept.values()):
        variant = _variant(arm, top, table | dict(zip(swept, point, strict=True)), zone)
        yield variant
        if "validate_from" in table:
            settings, start = variant.settings, times.instant(table["validate_from"], zone)
            if not swept or {"asof", "until", "target"} & swept.keys() or settings.is_lookahead:
                raise InputError(f"{where}: list the settings to choose from. Dates, targets and look-ahead are none.")
            if start >= settings.asof:
                raise InputError(f"{where}.validate_from: must be before asof, where the validation window ends.")
            yield replace(variant, settings=replace(settings, asof=start, until=settings.asof), is_validation=True)


def _variant(arm: str, top: dict[str, Any], own: dict[str, Any], zone: ZoneInfo) -> Variant:
    def where(key: str) -> str:
        return f"arms.{arm}.{key}" if key in own else key

    has_own_pool = bool({"suites", "checkpoints"} & own.keys())
    given = {key: value for key, value in top.items() if not (has_own_pool and key in ("suites", "checkpoints"))} | own
    values = {}
    for key, value in given.items():
        try:
            values[key] = _value(key, value, zone)
        except (InputError, ModelError) as error:
            raise InputError(f"{where(key)}: {str(error).removeprefix(f'{key} ').rstrip('.')}.") from None
    for key, value in LOOKAHEAD.items():
        if values.get(key) == value and not (own if key in own else top).get("allow_lookahead"):
            raise InputError(f'{where(key)}: "{value}" is look-ahead. To mean it, add allow_lookahead = true there.')

    fit = FitSettings(**{key: values[key] for key in FIT_KEYS if key in values})
    settings = Settings(fit=fit, **{part.name: values[part.name] for part in fields(Settings) if part.name in values})
    if settings.until <= settings.asof:
        raise InputError(f"{where('until' if 'until' in own else 'asof')}: asof has to be before until.")
    if settings.start >= settings.asof and not settings.is_lookahead:
        key = "asof" if "asof" in own and "start" not in own else "start"
        raise InputError(f"{where(key)}: start has to be before asof, or an adapter has no text to read.")
    if settings.schedule == "yearly" and settings.text in ("before-cutoff", "past-date"):
        raise InputError(f"{where('text')}: a yearly schedule reads from the cutoff to the decision date only.")
    if not (values.get("suites") or values.get("checkpoints")):
        raise InputError(f"{where('suites' if 'suites' in given else 'checkpoints')}: name suites or checkpoints.")

    chosen = {key: value for key, value in own.items() if key not in NEVER_SWEPT or key in ("feeds", "tickers")}
    kinds = (key for key in KINDS if own.get(key) and (key, own[key]) != ("vintages", "eligible"))
    kind = next(kinds, "rank" if chosen.keys() == {"rank"} else "sensitivity")
    pool = (values.get("suites", ()), values.get("checkpoints", ()))
    target, note = values.get("target", "close-close"), (top if arm == HEADLINE else own).get("note", "")
    return Variant(arm, HEADLINE if arm == HEADLINE else kind, chosen, settings, *pool, target, note)


def _value(key: str, value: Any, zone: ZoneInfo) -> Any:
    """A value as `Settings` holds it."""

    def require(is_valid: bool, what: str) -> Any:
        if not is_valid:
            raise InputError(f"must be {what}, not {json.dumps(value, ensure_ascii=False)}")
        return value

    if isinstance(value, list) and key not in LISTS:
        raise InputError("takes one value" + ". To sweep it, list the values in an arm" * (key not in NEVER_SWEPT))
    if key in FIT_KEYS:
        FitSettings(**{key: value})
        return value
    if key in CHOICES:
        return require(value in CHOICES[key], f"one of {', '.join(CHOICES[key])}")
    if key in DATES:
        require(isinstance(value, str), "a date such as 2020-11-30")
        if key == "start":
            return times.instant(value, zone, bare=time.min) - timedelta(microseconds=1)
        return times.instant(value, zone)
    if key in LISTS:
        require(isinstance(value, list) and all(isinstance(item, str) for item in value), "a list of names")
        if normalise := {"feeds": sampling.labels, "tickers": sampling.ticker_labels}.get(key):
            require(bool(names := tuple(normalise(value) or ())), "at least one name, or left out for all")
            return names
        return tuple(dict.fromkeys(value))
    if key in FLAGS:
        return require(isinstance(value, bool), "true or false")
    if key == "per_day":
        require(value == "all" or (type(value) is int and 1 <= value < 10**6), 'a whole number or "all"')
        return None if value == "all" else value
    if key == "share":
        return float(require(check_positive(key, value) <= 1, "above 0 and at most 1"))
    return check_positive(key, value) if key == "norm_eps" else require(isinstance(value, str), "text")


def _spell(value: Any) -> str:
    return " ".join(value) if isinstance(value, list) else value if isinstance(value, str) else json.dumps(value)
