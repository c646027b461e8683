"""`palm probe`"""

from typing import Any

import click

from palm.cli.options import arguments, machine_options
from pitstore.cli.common import asof_option, load_option, lookahead_option, open_view, stacked, store_option

EXIT_CODES = {"passes": 0, "contradicts": 3, "cannot tell": 4}


@click.command()
@click.argument("checkpoint", metavar="NAME")
@click.option("--reference", metavar="NAME", help="A model whose cutoff is certain.  [default: gpt2, else distilgpt2]")
@click.option("--output", "-o", metavar="FILE", help="The HTML page with the plot.  [default: NAME-probe.html]")
@stacked(machine_options, store_option, asof_option, load_option, lookahead_option)
def probe(output: str | None, **options: Any) -> None:
    """Test a checkpoint's declared cutoff against the store's own text, and record the verdict.

    Exits with 0 if it passes, 3 if it contradicts the cutoff, and 4 if the probe cannot tell.

    \b
    Example: palm probe distilgpt2
    """
    from palm import probing
    from palm.reports.destinations import destination

    path = destination(output, f"{options['checkpoint']}-probe")
    result = probing.probe(open_view(options), **arguments(options))
    click.echo(result)
    if result.outcome or output:
        path.write_text(result.page().html(), "utf-8")
        click.echo(f"The {'plot over time' if result.outcome else 'verdict'} is in {path}.", err=True)
    raise SystemExit(EXIT_CODES[result.verdict])
