"""The exceptions of the package."""


class Error(Exception):
    """Any failure of uniqpos. Its text names the cause and, where there is one, the fix."""


class InputError(Error, ValueError):
    """A bad position, move, file or option."""
