"""Reads a user's SQL expression about one article, and admits it only if it can see nothing but that article's row."""

import json
from typing import NamedTuple

from pitstore.errors import QueryError
from pitstore.reading import guard
from pitstore.reading.query_shapes import CLOCK_KEYWORDS, ROW_WISE_CLASSES, nodes, row_wise_functions
from pitstore.storage.database import Connection, scalar


class Expression(NamedTuple):
    sql: str  # written out again from its parse tree, so that it can stand inside another statement
    names: tuple[str, ...]  # the columns that it mentions, in small letters


def read(connection: Connection, text: str, option: str) -> Expression:
    """`option` is what the user typed it after."""
    query = f"select ({text}\n)"
    serialized = scalar(connection, "select json_serialize_sql(?)", [query])
    tree = json.loads(serialized)
    if tree["error"]:
        raise QueryError(f"{option} {text!r} is not a SQL expression: {tree['error_message']}")
    guard.check(connection, query)
    [statement] = tree["statements"]
    if not _is_one_expression(statement["node"]):
        raise QueryError(f"{option} takes one SQL expression, such as publisher = 'Reuters', and not {text!r}.")
    parts = [node for node in nodes(statement) if "class" in node]
    if any(part["class"] not in ROW_WISE_CLASSES for part in parts):
        raise QueryError(
            f"{option} looks at one article at a time, so it takes no subquery, window or star: those could see "
            "later rows. Bring other data in with `pitstore ingest attributes`."
        )
    called = {
        part["function_name"].lower() for part in parts if part["class"] == "FUNCTION" and not part["is_operator"]
    }
    if called and (others := called - row_wise_functions(connection)):
        raise QueryError(
            f"{option} needs one value for each article, and {min(others)}() is not a known scalar function."
        )
    variables = {name for part in parts if part["class"] == "LAMBDA" for name in _columns(part["lhs"])}
    names = [name for name in _columns(statement) if name not in variables | CLOCK_KEYWORDS]
    sql = scalar(connection, "select json_deserialize_sql(?)", [serialized]).removeprefix("SELECT ")
    return Expression(f"({sql})", tuple(sorted(set(names))))


def _is_one_expression(select: dict) -> bool:
    if select["type"] != "SELECT_NODE" or len(select["select_list"]) != 1 or select["select_list"][0]["alias"]:
        return False
    clauses = ("modifiers", "where_clause", "group_expressions", "group_sets", "having", "qualify", "sample")
    return select["from_table"]["type"] == "EMPTY" and not any(select[clause] for clause in clauses)


def _columns(tree: dict) -> list[str]:
    return [node["column_names"][0].lower() for node in nodes(tree) if node.get("class") == "COLUMN_REF"]
