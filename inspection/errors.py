"""The error that the application raises for a cause that a user can put right."""


class UserError(Exception):
    """Input or settings cannot be used. The message is one line: what, where, and what to do."""
