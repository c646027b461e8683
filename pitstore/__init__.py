"""A store of articles, returns and checkpoints that can only be read as of a time."""

import lazy_loader

# The public names are those of __init__.pyi. Each is imported on first use, so that `--help` is quick.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
