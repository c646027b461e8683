"""The SQL shell. It opens the store for each statement only, so it never keeps a job waiting."""

import readline
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import click
import duckdb

from pitstore.errors import PitstoreError
from pitstore.reading.vantage import public_views
from pitstore.terminal import output
from pitstore.view import View

HISTORY = Path.home() / ".pitstore_history"
HELP = f"""End a query with a semicolon. Views: {", ".join(public_views())}.
`describe VIEW;` lists columns, `.asof T` moves the as-of time, and `.quit` or Ctrl-D leaves."""


def run(open_view: Callable[[str | None], View], asof: str | None, form: str | None) -> bool:
    """Read and run statements until the input ends. Returns whether a script ran without an error."""
    is_interactive = sys.stdin.isatty()
    view, text, is_clean = open_view(asof), "", True
    if is_interactive:
        with suppress(OSError):
            readline.read_history_file(HISTORY)
        readline.set_history_length(1000)
        click.echo(HELP, err=True)
    while True:
        prompt = f"pitstore as of {view.show(view.asof) if asof else 'now'}{' (look-ahead)' * view.allow_lookahead}> "
        try:
            line = _read("...> ".rjust(len(prompt)) if text else prompt, is_interactive)
            command, _, argument = ("" if text else line or "").strip().rstrip(";").partition(" ")
            if command in (".quit", ".exit", "quit", "exit", r"\q"):
                break
            if command == ".asof":
                view, asof = open_view(argument or None), argument or None
            elif command.startswith("."):
                click.echo(HELP, err=True)
            elif text and line is not None and ";" not in line:
                text += f"{line}\n"  # nothing can have ended, so a long statement is not tokenised again and again
            else:
                statements, text = _split(f"{text}{line}\n" if line is not None else f"{text}\n;")
                for statement in statements:
                    output.write(open_view(asof).arrow(statement), form)
            if line is None:
                break
        except PitstoreError as error:
            click.echo(f"Error: {error}", err=True)
            text, is_clean = "", False
        except KeyboardInterrupt:
            if not is_interactive:
                raise
            click.echo(err=True)
            text = ""
    return is_clean or is_interactive


def _read(prompt: str, is_interactive: bool) -> str | None:
    try:
        line = input(prompt if is_interactive else "")
    except EOFError:
        return None
    if is_interactive:
        with suppress(OSError):
            readline.write_history_file(HISTORY)
    return line


def _split(text: str) -> tuple[list[str], str]:
    """Return the finished statements, and the start of the next. A semicolon in a string or comment ends nothing."""
    source, statements, start, has_words = text.encode(), [], 0, False
    for place, kind in duckdb.tokenize(text):
        if kind != duckdb.token_type.comment and source[place : place + 1] == b";":
            statements += [source[start:place].decode()] * has_words
            start, has_words = place + 1, False
        elif kind != duckdb.token_type.comment:
            has_words = True
    return statements, source[start:].decode() if has_words or b"/*" in source[start:] else ""
