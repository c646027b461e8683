"""The ways to turn an article into a number."""
