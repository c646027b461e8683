"""What people read: tables, counts, progress bars and exported results."""

from pitstore.terminal.bars import progress
from pitstore.terminal.display import count, grid, listing, printable, wrap
from pitstore.terminal.output import write_frame
from pitstore.terminal.sizes import read_size, show_size

__all__ = ["count", "grid", "listing", "printable", "progress", "read_size", "show_size", "wrap", "write_frame"]
