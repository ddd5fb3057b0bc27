"""The errors that a user can act on."""


class TallybirdError(Exception):
    """A mistake in input, settings or set-up. Its one line names the cause and the cure."""


class NotFittedError(TallybirdError, ValueError, AttributeError):
    """A classifier was asked before it had learned. It has the bases of scikit-learn's namesake."""
