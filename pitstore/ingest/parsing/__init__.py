"""Text cells to values."""
