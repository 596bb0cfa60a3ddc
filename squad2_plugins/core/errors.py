"""The exception for invalid input."""


class InputError(ValueError):
    """An invalid file, text or setting. The message gives the location, and the expected and actual values."""
