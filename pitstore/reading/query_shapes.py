"""What a query's parse tree shows of it: which views it reads, and whether it takes each article by itself."""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

from pitstore.reading import guard
from pitstore.reading.relations import public_views
from pitstore.storage.database import Connection, records, scalar

# An expression of these kinds sees one row. Any other, such as a subquery or a window, may see them all.
ROW_WISE_CLASSES = {
    *("BETWEEN", "CASE", "CAST", "COLLATE", "COLUMN_REF", "COMPARISON", "CONJUNCTION", "CONSTANT", "FUNCTION"),
    *("LAMBDA", "OPERATOR", "TYPE"),
}
# A macro can stand for an aggregate, or read the clock. DuckDB's macros on lists and these few do neither.
PLAIN_MACROS = "(list|array|map_contains)_.*|if|nullif|split_part|fdiv|date_add|days_in_month|json|md5_number_.*"
ROW_WISE_FUNCTIONS = f"""
    select lower(function_name) as name
    from duckdb_functions()
    group by name
    having bool_and(function_type = 'scalar' or (function_type = 'macro' and function_name similar to '{PLAIN_MACROS}'))
"""
CLOCK_KEYWORDS = {
    "current_date",
    "current_timestamp",
    "current_time",
    "localtime",
    "localtimestamp",
}  # parsed as columns
CLOCK_CALLS = {*guard.CLOCK_FUNCTIONS, *CLOCK_KEYWORDS, "age"}
CLAUSES_ACROSS_ROWS = ("modifiers", "group_expressions", "group_sets", "having", "qualify", "sample")


class QueryShape(NamedTuple):
    views: frozenset[str]
    is_row_wise: bool  # each row of its result depends on one article alone, and so is the same as of any later time


def of(connection: Connection, query: str) -> QueryShape:
    """For a query that the guard has admitted. Whatever is in doubt is taken not to be row-wise."""
    tree = json.loads(scalar(connection, "select json_serialize_sql(?)", [query]))
    if tree["error"]:  # a pivot
        return QueryShape(frozenset(view for view in public_views() if view in query.lower()), is_row_wise=False)
    [statement] = tree["statements"]
    tables = {_table_name(node) for node in nodes(statement) if node.get("type") == "BASE_TABLE"}
    return QueryShape(frozenset(tables.intersection(public_views())), _is_row_wise(connection, statement["node"]))


def row_wise_functions(connection: Connection) -> set[str]:
    return {row["name"] for row in records(connection, ROW_WISE_FUNCTIONS)}


def _is_row_wise(connection: Connection, select: dict[str, Any]) -> bool:
    if select["type"] != "SELECT_NODE" or select["cte_map"]["map"] or not _reads_only_articles(select["from_table"]):
        return False
    if any(select.get(clause) for clause in CLAUSES_ACROSS_ROWS) or select["aggregate_handling"] != "STANDARD_HANDLING":
        return False
    if not all(map(_leaves_the_id_alone, select["select_list"])):
        return False
    functions = row_wise_functions(connection)
    expressions = [node for node in nodes([select["select_list"], select["where_clause"]]) if "class" in node]
    return all(_sees_one_row(expression, functions) for expression in expressions)


def _reads_only_articles(table: dict[str, Any]) -> bool:
    is_plain = not (table.get("sample") or table.get("column_name_alias") or table.get("at_clause"))
    return table["type"] == "BASE_TABLE" and _table_name(table) == "articles" and is_plain


def _leaves_the_id_alone(column: dict[str, Any]) -> bool:
    """Otherwise one article could give its score to another."""
    if column["alias"].lower() != "article_id":
        return True
    return column["class"] == "COLUMN_REF" and column["column_names"][-1].lower() == "article_id"


def _sees_one_row(expression: dict[str, Any], functions: set[str]) -> bool:
    if expression["class"] == "FUNCTION":
        return expression["function_name"].lower() in functions - CLOCK_CALLS
    if expression["class"] == "COLUMN_REF":
        return expression["column_names"][-1].lower() not in CLOCK_KEYWORDS
    return expression["class"] in ROW_WISE_CLASSES


def _table_name(table: dict[str, Any]) -> str:
    return table["qualified_name"]["path"][-1].lower()


def nodes(tree: Any) -> Iterator[dict[str, Any]]:
    pending = [tree]
    while pending:
        node = pending.pop()
        if isinstance(node, dict):
            yield node
            pending += node.values()
        elif isinstance(node, list):
            pending += node
