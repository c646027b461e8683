"""Puts a slice into effect on a connection: every measure starts from `_outcomes`, so that is what it replaces."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from pitstore.errors import LookaheadError, QueryError
from pitstore.reading import expressions
from pitstore.reading.expressions import Expression
from pitstore.reading.kept import quoted
from pitstore.reading.slices import Slice
from pitstore.reading.vantage import Vantage
from pitstore.storage.database import Connection, literal, records, scalar
from pitstore.terms import ARTICLE_COLUMNS, column_name

# What the store works out itself, by the macro in `sql/slices/` that does so.
FACTS = {
    "session": "_sessions_of",
    "is_fresh": "_freshness_of",
    "past_return": "_past_of",
    "past_volatility": "_past_of",
}
OUTCOMES = {"forward_return", "reaction_return", "reaction", "is_return_missing", "close_close", "open_close"}
# Whole numbers under such a name, as SIC 3571 is, stand for groups.
CODE_NAME = r"(.*_)?(sector|industry|group|country|exchange|code|id|naics|gics|h?sic(cd|h)?|g(sector|group|ind|subind))"
ATTRIBUTE_TYPES = {"number": "double", "text": "varchar", "membership": "boolean"}
MOST_NEUTRALIZED = 20
KEPT_NAMES = "select distinct name from _store.kept_columns where _is_loaded(write_id)"
ATTRIBUTE_KINDS = "from _attribute_names order by name"


class Term(NamedTuple):
    """One part of a slice, under the name by which messages and counts know it."""

    label: str
    expression: Expression


class Plan(NamedTuple):
    condition: Term | None
    neutralized: list[Term]
    weight: Term | None
    facts: list[str]  # the macros that are needed
    attributes: dict[str, str]  # the kind of each that is needed

    def mentions(self) -> list[str]:
        """What has to be defined before `apply`."""
        attributes = ["_attributes"] if self.attributes else []
        return ["_shown_articles", "_named_articles", "_with_weights_near_one", self.outcomes, *self.facts, *attributes]

    def apply(self, connection: Connection) -> None:
        connection.execute(self._articles())
        connection.execute(self._slice(connection))
        connection.execute(f"create or replace temp macro _is_weighted() as {self.weight is not None}")
        connection.execute(f"create or replace temp macro _is_neutralized() as {bool(self.neutralized)}")
        connection.execute(
            f"create or replace temp view _outcomes as select * exclude (cell, controls) from {self.outcomes}"
        )

    @property
    def outcomes(self) -> str:
        """The view that takes the place of `_outcomes`."""
        return "_neutralized_outcomes" if self.neutralized else "_sliced_outcomes"

    def _articles(self) -> str:
        """The scored articles with every value that the slice names, each as it stood when the article came."""
        columns, joins = ["shown.*"], []
        for number, (name, kind) in enumerate(self.attributes.items()):
            value = f"attribute_{number}.value::{ATTRIBUTE_TYPES[kind]}"
            if kind == "membership":
                value = f"coalesce({value}, false)"
            columns.append(f"{value} as {quoted(name)}")
            joins.append(
                f"asof left join (from _attributes where name = {literal(name)}) as attribute_{number} "
                "using (ticker, available_at)"
            )
        for macro in self.facts:
            columns.append(f"{macro}.* exclude (article_id)")
            joins.append(f"left join {macro}(timed) as {macro} on {macro}.article_id = shown.article_id::uuid")
        return f"""
            create temp view _articles_to_slice as
            with scored as not materialized (
                from _named_articles semi join _scores using (article_id)
            ),
            timed as materialized (
                select * exclude (text, kept) from scored
            )
            select {", ".join(columns)}
            from _shown_articles(scored) as shown
            {" ".join(joins)}
        """

    def _slice(self, connection: Connection) -> str:
        """The table that `sql/slices/_slice.sql` describes."""
        condition, weight = "true", "1"
        cell, controls, lacks = [], [], []
        if self.condition:
            condition = _of_type(connection, self.condition, "--where", "truth")
            for name in self.condition.expression.names:
                lacks.append((f"{condition} is null and {quoted(name)} is null", name))
        for term in self.neutralized:
            value = term.expression.sql
            if _kind(connection, term) == "number" and not _is_code(connection, term):
                controls.append(f"{value}::double")
                lacks.append((f"isfinite({value}::double) is not true", term.label))
            else:
                cell.append(f"{value}::varchar")
                lacks.append((f"{value} is null", term.label))
        if self.weight:
            weight = _of_type(connection, self.weight, "--weight", "number") + "::double"
            lacks.append((f"({weight} > 0 and isfinite({weight})) is not true", self.weight.label))
        lacking = _list([f"if({is_lacking}, {literal(name)}, null)" for is_lacking, name in lacks], "varchar")
        return f"""
            create temp table _chosen_slice as
            select
                article_id::uuid as article_id,
                {condition} as is_wanted,
                if({condition} is false, [], list_distinct({lacking})) as lacks,
                {_list(cell, "varchar")} as cell,
                {_list(controls, "double")} as controls,
                {weight}::double as weight
            from _articles_to_slice;
            create or replace temp view _slice as from _with_weights_near_one(_chosen_slice)
        """


def plan(connection: Connection, vantage: Vantage, chosen: Slice) -> Plan | None:
    """Check a slice. The whole needs no plan."""
    if chosen.is_whole:
        return None
    if len(chosen.neutralize) > MOST_NEUTRALIZED:
        raise QueryError(f"--neutralize takes up to {MOST_NEUTRALIZED} names.")
    vantage.define(connection, KEPT_NAMES, ATTRIBUTE_KINDS)
    kept = [row["name"] for row in records(connection, KEPT_NAMES)]
    kinds = {row["name"]: row["kind"] for row in records(connection, ATTRIBUTE_KINDS)}
    own = [*(name for name in ARTICLE_COLUMNS if name != "kept"), *sorted(kept), *kinds]
    facts = [name for name in FACTS if name not in own]

    def term(text: str, option: str) -> Term:
        """A name may be typed as its file had it, such as Market Cap."""
        is_name = re.fullmatch(r"[\w &-]+", text) and column_name(text) in own
        expression = expressions.read(connection, quoted(column_name(text)) if is_name else text, option)
        for name in expression.names:
            _check_name(name, option, [*own, *facts])
        return Term(text, expression)

    condition = None if chosen.where is None else term(chosen.where, "--where")
    neutralized = [term(text, "--neutralize") for text in chosen.neutralize]
    weight = None if chosen.weight is None else term(chosen.weight, "--weight")
    used = {name for each in (condition, *neutralized, weight) if each for name in each.expression.names}
    macros = sorted({FACTS[name] for name in facts if name in used})
    return Plan(condition, neutralized, weight, macros, {name: kinds[name] for name in kinds if name in used})


def _check_name(name: str, option: str, known: Sequence[str]) -> None:
    if name in OUTCOMES and name not in known:
        raise LookaheadError(
            f"{option} cannot use {name}: choosing or weighting articles by what the price did is look-ahead. "
            "For the move before an article, use past_return."
        )
    if name not in known:
        raise QueryError(
            f"{option} has no column or attribute {name!r}. It can use {', '.join(known)}. Put text in single quotes. "
            "To add a column, use `pitstore ingest attributes`, or --keep when you ingest articles."
        )
    if known.count(name) > 1:
        raise QueryError(
            f"{name!r} is the name of two columns or attributes, so {option} cannot tell which you mean. Withdraw one "
            "of them, and ingest it under another name, as in --keep NAME=COLUMN."
        )


def _kind(connection: Connection, term: Term) -> str:
    [found] = connection.sql(f"select {term.expression.sql} from _articles_to_slice").types
    if found.id == "boolean":
        return "truth"
    return "number" if re.fullmatch(r"u?(tiny|small|big|huge)?int(eger)?|float|double|decimal", found.id) else "text"


def _is_code(connection: Connection, term: Term) -> bool:
    if not re.fullmatch(CODE_NAME, column_name(term.label)) or term.expression.names != (column_name(term.label),):
        return False
    value = term.expression.sql
    return not scalar(connection, f"select exists(from _articles_to_slice where {value} != floor({value}))")


def _of_type(connection: Connection, term: Term, option: str, kind: str) -> str:
    if _kind(connection, term) != kind:
        wanted = {"truth": "true or false, like relevance > 50", "number": "a number, such as a market value"}[kind]
        raise QueryError(f"{option} needs something that is {wanted}. {term.label!r} is not.")
    return term.expression.sql


def _list(values: Sequence[str], kind: str) -> str:
    return f"[{', '.join(values)}]::{kind}[]"
