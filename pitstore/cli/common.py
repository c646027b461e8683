"""What the `pitstore` and `palm` commands share: the store and view options, output formats and error handling."""

import errno
import logging
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

import pitstore
from pitstore.cli.headings import GENERAL, Command, Decorator, Group, under
from pitstore.errors import PitstoreError
from pitstore.terminal import printable
from pitstore.terms import DEFAULT_COST_BPS, TARGETS

if TYPE_CHECKING:
    from pitstore import Store

__all__ = [
    "TIME",
    "Command",
    "Commands",
    "Decorator",
    "asof_option",
    "cost_option",
    "format_options",
    "is_on_screen",
    "load_option",
    "lookahead_option",
    "memory_option",
    "open_store",
    "open_view",
    "slice_options",
    "stacked",
    "store_option",
    "under",
    "view_options",
]

TIME = "a date, which means the end of that day in market time, or a time such as '2020-11-30 16:00'"


class Commands(Group):
    """Shows a refusal as a message, and the library's remarks on standard error."""

    refusals: tuple[type[Exception], ...] = (PitstoreError,)

    def __init__(self, *args: Any, **settings: Any) -> None:
        defaults = {"help_option_names": ["-h", "--help"], "max_content_width": 120, "show_default": True}
        super().__init__(*args, **{**settings, "context_settings": defaults})

    def invoke(self, context: click.Context) -> Any:
        for package in ("pitstore", "palm"):
            logger = logging.getLogger(package)
            logger.handlers, logger.propagate = [logging.StreamHandler(sys.stderr)], False
            logger.setLevel(logging.INFO)
        try:
            return super().invoke(context)
        except self.refusals as error:
            raise _refusal(str(error)) from None
        except OSError as error:
            if error.errno == errno.EPIPE:
                raise
            reason = error.strerror or str(error)
            raise _refusal(f"{reason}: {error.filename}" if error.filename else reason) from None


def _refusal(message: str) -> click.ClickException:
    """A message may quote a file's cell or a headline, which must not act on the terminal."""
    return click.ClickException("\n".join(printable(line) for line in message.split("\n")))


def stacked(*decorators: Decorator) -> Decorator:
    """One decorator, as if these were written one above the other."""

    def decorate(function: Callable) -> Callable:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return decorate


def _remember(context: click.Context, option: click.Parameter, value: str | None) -> None:
    if value is not None:
        context.meta[str(option.name)] = value


_general = under(GENERAL)
memory_option = _general(
    "--memory",
    metavar="SIZE",
    expose_value=False,
    callback=_remember,
    help="Limit the memory of each query, such as 2GB. A larger query spills to disk.  "
    "[default: $PITSTORE_MEMORY, else 40% of the machine's]",
)
store_option = stacked(
    _general(
        "--store",
        metavar="PATH",
        expose_value=False,
        callback=_remember,
        help="The store's DuckDB file.  [default: $PITSTORE, else ./pitstore.duckdb]",
    ),
    memory_option,
)

asof_option = click.option("--asof", metavar="T", help=f"Use only what was known at T: {TIME}.  [default: now]")
_reading = under("How the store is read")
load_option = _reading(
    "--load",
    type=int,
    metavar="N",
    help="Read the store as it was after load N, to reproduce an old result. A load is one numbered write to the "
    "store, and `pitstore loads` lists them.",
)
target_option = _reading(
    "--target",
    type=click.Choice(TARGETS),
    default="close-close",
    help="The forward return. close-close runs from the first close after an article to the next close; open-close "
    "from the first open after it to that day's close. paper is the PALM paper's, which can start before the article "
    "and so counts as look-ahead.",
)
lookahead_option = _reading(
    "--allow-lookahead",
    is_flag=True,
    help="Allow look-ahead on purpose, as for a control, and show the models and runs that are hidden because of it. "
    "Whatever is made with look-ahead stays marked.",
)
view_options = stacked(store_option, asof_option, load_option, target_option, lookahead_option)

cost_option = click.option(
    "--cost-bps",
    default=DEFAULT_COST_BPS,
    metavar="BPS",
    help="The trading cost for net returns, in basis points of the value bought or sold.",
)
_slices = under("Slices and controls, by any column of the articles or any attribute")
slice_options = stacked(
    _slices(
        "--where",
        metavar="EXPR",
        help="Measure only the articles that meet this SQL condition, such as \"sector = 'Energy' and is_fresh\".",
    ),
    _slices(
        "--neutralize",
        metavar="NAME,...",
        help="Regress each day's scores on these, such as sector,past_return, and measure the residuals.",
    ),
    _slices(
        "--weight",
        metavar="NAME",
        help="Weight the positions within the long and the short side by this, such as marketcap. The IC stays "
        "unweighted.  [default: equal weights]",
    ),
)
format_options = stacked(
    click.option("--output", "-o", metavar="FILE", help="Write the result to this file, not to the screen."),
    click.option(
        "--format",
        "form",
        type=click.Choice(["table", "csv", "json", "parquet"]),
        help="How to write the result.  [default: by the suffix of --output, else table]",
    ),
)


def is_on_screen(form: str | None, output: str | None) -> bool:
    """Whether `format_options` ask for a table to read, and not for data."""
    return form in (None, "table") and not output


def open_store(market: str | None = None, *, create: bool = False) -> "Store":
    """Only a command that brings something into a store may create one."""
    given = click.get_current_context().meta
    return pitstore.open(given.get("store"), market=market, create=create, memory=given.get("memory"))


def open_view(options: dict[str, Any]) -> "pitstore.View":
    """Take the view's options out of a command's, and open that view."""
    names = ("load", "target", "allow_lookahead", "where", "neutralize", "weight")
    settings = {name: options.pop(name) for name in names if name in options}
    return open_store().asof(options.pop("asof", None), **settings)
