"""The error that a user can act on."""


class TallybirdError(Exception):
    """A mistake in input, settings or set-up. Its one line names the cause and the cure."""
