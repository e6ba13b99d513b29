"""The error that the command reports as a plain message."""


class UserError(Exception):
    """An error that the user can fix. The message says how, and no traceback is printed."""
