"""Files and DataFrames in, base tables out.

`tables` turns any source into batches of text cells, `columns`, `stamps` and `numbers` read those cells, one module per
kind of data makes rows of them, and `loader` appends the rows as one load.
"""

from pitstore.ingest.options import ArticleOptions, PriceOptions, ReturnOptions, ScoreOptions

__all__ = ["ArticleOptions", "PriceOptions", "ReturnOptions", "ScoreOptions"]
