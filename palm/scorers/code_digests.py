"""Tells one version of a user's function from another, so that an edit never reuses the scores of the old one."""

import ast
import dataclasses
import datetime
import dis
import enum
import functools
import hashlib
import inspect
import re
import textwrap
from collections.abc import Callable
from itertools import pairwise
from pathlib import PurePath
from types import CodeType, FunctionType, SimpleNamespace
from typing import Any
from urllib.parse import urlsplit

import numpy as np
import pandas as pd

from pitstore import digest

PLAIN = (str, bytes, int, float, type(None), np.generic, datetime.date, datetime.timedelta, PurePath, enum.Enum)
LOADS = ("LOAD_GLOBAL", "LOAD_DEREF", "LOAD_ATTR")
MUTATORS = ("append", "extend", "insert", "add", "update", "setdefault", "pop", "remove", "clear")
# What only says how to reach a server. A new key or port is no reason to pay for every score again.
CONNECTION = re.compile(r"(?i)(^|_)((api|access|auth|secret)_?(key|token)|secret|password|host|port|timeout)$")
ADDRESS = re.compile(r"(?i)(^|_)(url|endpoint)$")
# UP_TOKEN = "rise" is a setting, and HF_TOKEN is not. Only their values tell them apart.
KEY_OR_TOKEN = re.compile(r"(?i)(^|_)(key|token)$")
CREDENTIAL = re.compile(r"(?=.*[A-Z0-9])\S{20,}")


def identify(function: Callable) -> str:
    """Its name, and a digest of its code, of the plain values that it uses, and likewise of its helpers."""
    named = getattr(function, "func", function)
    name = getattr(named, "__name__", type(named).__name__)
    return f"{name}-{digest(_describe(function, set()))[:12]}"


def _describe(value: Any, seen: set[int]) -> Any:
    """Any other object is left out."""
    if isinstance(value, PLAIN):
        return repr(value)
    if isinstance(value, re.Pattern):
        return [repr(value.pattern), value.flags]
    if isinstance(value, dict):
        return _describe(tuple(value.items()), seen)
    if isinstance(value, tuple | list):
        return [_describe(item, seen) for item in value]
    if isinstance(value, set | frozenset):
        return sorted(str(_describe(item, seen)) for item in value)
    if isinstance(value, pd.DataFrame | pd.Series):
        return value.to_csv()
    if isinstance(value, pd.Index):
        return _describe(value.tolist(), seen)
    if isinstance(value, np.ndarray):
        return _describe(value.tolist(), seen) if value.dtype.hasobject else hashlib.sha256(value.tobytes()).hexdigest()
    if id(value) in seen:
        return None
    if callable(value):
        return _describe_callable(value, seen)
    if isinstance(value, SimpleNamespace) or dataclasses.is_dataclass(value) or _is_estimator(value):
        seen.add(id(value))
        return _named(_attributes(value), seen)
    return None


def _is_estimator(value: Any) -> bool:
    return hasattr(type(value), "get_params")  # as scikit-learn's have


def _attributes(value: Any) -> dict[str, Any]:
    if dataclasses.is_dataclass(value):
        return {each.name: getattr(value, each.name, None) for each in dataclasses.fields(value) if each.compare}
    return {name: each for name, each in vars(value).items() if not name.startswith("_")}


def _describe_callable(value: Callable, seen: set[int]) -> Any:
    is_outermost = not seen
    seen.add(id(value))
    if isinstance(value, functools.partial):
        return [_describe(value.func, seen), _describe(value.args, seen), _named(value.keywords, seen)]
    if inspect.ismethod(value):
        methods = [
            each for name, each in vars(type(value.__self__)).items() if inspect.isfunction(each) and name != "__init__"
        ]
        steps = [step for method in methods for step in _instructions(method.__code__)]
        return [
            _describe(value.__func__, seen),
            _named(_settings(getattr(value.__self__, "__dict__", {}), steps), seen),
        ]
    if isinstance(value := inspect.unwrap(value, stop=_is_own_wrapper), FunctionType):
        limits = _limits(value) if is_outermost else set()  # a helper's error may be caught, and become a score
        used = {name: each for name, each in _values_used(value).items() if name not in limits}
        return [_source(value), _named(used, seen), _describe(value.__defaults__, seen)]
    return _describe(value.__call__, seen) if inspect.ismethod(value.__call__) else None


def _is_own_wrapper(wrapper: Callable) -> bool:
    """A decorator from the function's own module may change its scores. A library's is taken to retry or to cache."""
    return isinstance(wrapper, FunctionType) and wrapper.__globals__.get("__name__") == wrapper.__module__


def _named(values: dict[str, Any], seen: set[int]) -> dict[str, Any]:
    return {name: _describe(value, seen) for name, value in _without_connection(values).items()}


def _without_connection(values: dict[str, Any]) -> dict[str, Any]:
    """In order of name. A URL keeps all that follows its host, which may name a model."""
    kept = {}
    for name, value in sorted(values.items()):
        is_text = isinstance(value, str)
        if CONNECTION.search(name) or (is_text and KEY_OR_TOKEN.search(name) and CREDENTIAL.fullmatch(value)):
            continue
        if is_text and ADDRESS.search(name):
            value = urlsplit(value)._replace(scheme="", netloc="").geturl()
        kept[name] = value
    return kept


def _tree(function: FunctionType) -> ast.Module | None:
    """A lambda shares its line with other code, so it has none."""
    if function.__name__ == "<lambda>":
        return None
    try:
        return ast.parse(textwrap.dedent(inspect.getsource(function.__code__)))
    except OSError, SyntaxError:  # typed at a prompt
        return None


def _source(function: FunctionType) -> str:
    """Without comments or layout. Where there is no source, the instructions stand for it."""
    if tree := _tree(function):
        return ast.unparse(tree)
    return repr([(step.opname, _describe(step.argval, set())) for step in _instructions(function.__code__)])


def _limits(function: FunctionType) -> set[str]:
    """The names that only decide whether it raises, as in `if spent > BUDGET: raise`. They change no score."""
    tree = _tree(function)
    nodes = list(ast.walk(tree)) if tree else []
    if any(isinstance(node, ast.Try | ast.With | ast.NamedExpr) for node in nodes):
        return set()
    stops = [node for node in nodes if isinstance(node, ast.If) and isinstance(node.body[0], ast.Raise)]
    in_stops = {node for stop in stops for node in ast.walk(stop.test)}
    names = [node for node in nodes if isinstance(node, ast.Name)]
    return {name.id for name in names} - {name.id for name in names if name not in in_stops}


def _values_used(function: FunctionType) -> dict[str, Any]:
    """Those of its module and closure that it reads and never sets, and of another module's functions the names."""
    steps = _instructions(function.__code__)
    cells = dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))
    used = {step.argval: function.__globals__.get(step.argval) for step in steps if step.opname == "LOAD_GLOBAL"}
    used |= {name: cell.cell_contents for name, cell in cells.items()} | (function.__kwdefaults__ or {})
    return {
        name: _outline(value) if callable(value) and _module(value) != function.__module__ else value
        for name, value in _settings(used, steps).items()
    }


def _settings(values: dict[str, Any], steps: list[dis.Instruction]) -> dict[str, Any]:
    """Without the state that this code keeps: what it sets, adds to, or sets an item or an attribute of."""
    changed = {step.argval for step in steps if step.opname in ("STORE_GLOBAL", "STORE_DEREF", "STORE_ATTR")}
    changed |= {
        owner.argval for owner, step in pairwise(steps) if step.argval in MUTATORS and isinstance(owner.argval, str)
    }
    # The instruction that sets `cache[key]` starts where the one that loads `cache` does.
    targets = {_start(step) for step in steps if step.opname in ("STORE_SUBSCR", "DELETE_SUBSCR", "STORE_ATTR")}
    changed |= {step.argval for step in steps if step.opname in LOADS and _start(step) in targets}
    return {name: value for name, value in values.items() if name not in changed}


def _start(step: dis.Instruction) -> tuple[int | None, int | None] | None:
    return step.positions and (step.positions.lineno, step.positions.col_offset)


def _outline(foreign: Callable) -> Any:
    if isinstance(foreign, functools.partial):
        return _outline(foreign.func), foreign.args, tuple(_without_connection(foreign.keywords).items())
    return getattr(foreign, "__name__", None)


def _module(value: Any) -> str | None:
    return getattr(getattr(value, "func", value), "__module__", None)


def _instructions(code: CodeType) -> list[dis.Instruction]:
    inner = [step for constant in code.co_consts if isinstance(constant, CodeType) for step in _instructions(constant)]
    return [*dis.get_instructions(code), *inner]
