"""The error for a table that is invalid, or ambiguous without input from the user."""


class Question(ValueError):
    """A table cannot be used as it is. A notebook shows the message without a traceback.

    `cause` states what is wrong and `hint` how to fix it, each in complete sentences.

    >>> str(Question("The file is empty.", "Save it again."))
    'The file is empty. Save it again.'
    """

    def __init__(self, cause: str, hint: str = "") -> None:
        super().__init__(f"{cause} {hint}" if hint else cause)
        self.cause = cause
        self.hint = hint

    def _render_traceback_(self) -> list[str]:
        """Return the lines that IPython shows in place of a traceback."""
        return [str(self)]
