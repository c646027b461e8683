"""Texts in, adapter weights or scores out. Nothing here knows about stores, dates or returns."""
