"""Brings a point-in-time checkpoint up to a decision date with a small adapter, and measures its signal."""

import lazy_loader

# The public names are those of __init__.pyi. Each is imported on first use, so that `palm.models` needs no store.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
