"""The check of an argument that has to name a run."""

from pitstore import InputError


def check_run_name(given: object) -> None:
    """In a notebook it is natural to pass what `palm.score` or `palm.fit` returned."""
    if not isinstance(given, str):
        raise InputError(
            f"Give a run by its name, not as a value of the type {type(given).__name__}. "
            "The result of palm.score, palm.walk or palm.rule has that name in `.run`."
        )
