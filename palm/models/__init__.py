"""Texts in, adapter weights or scores out. Nothing here knows about stores, dates or returns."""

import os

# PyTorch's threads spin while they wait for each other, and two jobs on the same cores then run 50 times slower.
# This shortens the spin. It is read when torch is first imported, and a value that the user has set stands.
os.environ.setdefault("GOMP_SPINCOUNT", "3000")
