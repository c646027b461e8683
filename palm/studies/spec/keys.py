"""The keys of a study's file: where each may stand and what it may hold. A mistake is named by its key."""

import difflib
import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from datetime import time, timedelta
from functools import cached_property
from typing import Annotated, Any, Literal
from zoneinfo import ZoneInfo

from pydantic import Field, TypeAdapter, ValidationError

from palm.models.prompts import check_template
from palm.models.settings import PRECISIONS, READOUTS, WORDINGS, FitSettings, ModelError
from pitstore import InputError, Sample, times
from pitstore.terms import TARGETS


@dataclass(frozen=True)
class KeyRule:
    """What a key may hold: as a type for pydantic, and in words that finish "must be"."""

    annotation: Any
    expected: str
    can_sweep: bool = True

    @cached_property
    def _validator(self) -> TypeAdapter:
        return TypeAdapter(self.annotation)

    def validate(self, value: Any) -> Any:
        try:
            return self._validator.validate_python(value, strict=True)
        except ValidationError:
            raise _must_be(self.expected, value) from None


def _one_of(choices: Iterable[str]) -> KeyRule:
    names = tuple(choices)
    return KeyRule(Literal[names], f"one of {', '.join(names)}")


DATE = KeyRule(str, "a date such as 2020-11-30")
NAMES = KeyRule(list[str], "a list of names", can_sweep=False)
FLAG = KeyRule(bool, "true or false", can_sweep=False)
KEY_RULES = {
    "suites": NAMES,
    "checkpoints": NAMES,
    "feeds": NAMES,
    "tickers": NAMES,
    "start": DATE,
    "asof": DATE,
    "until": DATE,
    "validate_from": KeyRule(str, DATE.expected, can_sweep=False),
    "per_day": KeyRule(Annotated[int, Field(ge=1, lt=1_000_000)] | Literal["all"], 'a whole number or "all"'),
    "share": KeyRule(Annotated[float, Field(gt=0, le=1)], "above 0 and at most 1"),
    "norm_eps": KeyRule(Annotated[float, Field(gt=0, allow_inf_nan=False)], "a positive number"),
    "readout": _one_of(READOUTS),
    "wording": _one_of(WORDINGS),
    "prompt": KeyRule(str, "the text of a prompt, with {text} in it"),
    "up": NAMES,
    "down": NAMES,
    "chat": KeyRule(bool, FLAG.expected),
    "target": _one_of(TARGETS),
    "precision": _one_of(PRECISIONS),
    "schedule": _one_of(["once", "yearly"]),
    "text": _one_of(["unread", "scrambled", "before-cutoff", "past-date"]),
    "vintages": _one_of(["eligible", "ineligible"]),
    "allow_lookahead": FLAG,
    "continued_pretraining": FLAG,
    "note": KeyRule(str, "text", can_sweep=False),
}
FIT_KEYS = tuple(field.name for field in fields(FitSettings))  # FitSettings checks these itself
KEYS = (*FIT_KEYS, *KEY_RULES)
ONLY_AT_THE_TOP = ("precision", "norm_eps")  # a base is loaded once
ONLY_IN_AN_ARM = ("text", "vintages", "validate_from", "continued_pretraining")


def can_sweep(key: str) -> bool:
    return key in FIT_KEYS or KEY_RULES[key].can_sweep


def check_top_keys(keys: Sequence[str]) -> None:
    for key in keys:
        if key in ONLY_IN_AN_ARM:
            raise InputError(f"{key}: belongs in an arm.")
        if key not in KEYS:
            raise InputError(f"{key}: unknown key. {_hint(key, [*KEYS, 'arms', 'name'])}")
    for key in ("asof", "until"):
        if key not in keys:
            raise InputError(f"{key}: missing. A study needs a decision date, asof, and its window's end, until.")


def check_arm_keys(arm: str, keys: Sequence[str]) -> None:
    for key in keys:
        if key in ONLY_AT_THE_TOP:
            raise InputError(f"arms.{arm}.{key}: is the same for all arms, and belongs at the top.")
        if key not in KEYS:
            raise InputError(f"arms.{arm}.{key}: unknown key. {_hint(key, KEYS)}")


def checked_value(key: str, value: Any, zone: ZoneInfo, where: str) -> Any:
    """A key's value as `Settings` holds it. `where` is the key's full name, such as arms.rank.steps."""
    try:
        return _convert(key, _validate(key, value), zone)
    except (InputError, ModelError) as error:
        reason = str(error).removeprefix(f"{key} ").rstrip(".")
        raise InputError(f"{where}: {reason}.") from None


def _validate(key: str, value: Any) -> Any:
    if isinstance(value, list) and can_sweep(key):
        raise InputError("takes one value. To sweep it, list the values in an arm")
    if key in FIT_KEYS:
        FitSettings(**{key: value})
        return value
    if isinstance(value, list) and KEY_RULES[key] is not NAMES:
        raise InputError("takes one value")
    return KEY_RULES[key].validate(value)


def _convert(key: str, value: Any, zone: ZoneInfo) -> Any:
    match key:
        case "start":  # the file names the first moment that is read, and Settings the last one that is not
            return times.instant(value, zone, bare=time.min) - timedelta(microseconds=1)
        case "asof" | "until" | "validate_from":
            return times.instant(value, zone)
        case "prompt":
            return check_template(value)
        case "suites" | "checkpoints" | "up" | "down":
            return tuple(dict.fromkeys(value))
        case "feeds":
            return _filter(Sample.of(feeds=value).feeds, value)
        case "tickers":
            return _filter(Sample.of(tickers=value).tickers, value)
        case "per_day" if value == "all":
            return None
    return value


def _filter(names: list[str] | None, written: Any) -> tuple[str, ...]:
    if not names:
        raise _must_be("at least one name, or left out for all", written)
    return tuple(names)


def _must_be(expected: str, value: Any) -> InputError:
    return InputError(f"must be {expected}, not {json.dumps(value, ensure_ascii=False)}")


def _hint(key: str, spellings: Sequence[str]) -> str:
    near = difflib.get_close_matches(key, spellings, n=1)
    if near:
        return f"Did you mean {near[0]}?"
    return f"The keys are {', '.join(sorted(KEYS))}."
