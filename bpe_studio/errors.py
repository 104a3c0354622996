"""The one exception that bad input raises."""


class BpeError(ValueError):
    """Bad input. The message is one line that names the cause and what to change."""
