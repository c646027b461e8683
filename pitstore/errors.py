"""Every refusal is one of these, with a message that is fit to show without a traceback."""


class PitstoreError(Exception):
    """The base of all refusals."""


class LookaheadError(PitstoreError):
    """The request needs something that was not known at the as-of time."""


class QueryError(PitstoreError):
    """The SQL is wrong, or reaches for something other than the as-of views."""


class InputError(PitstoreError):
    """A file, name or option cannot be understood, or could mean two things."""


class StoreError(PitstoreError):
    """The store, or the weights that it vouches for, cannot be used."""
