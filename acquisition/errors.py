"""The error that acquisition raises for a cause that a user can put right."""


class AcquisitionError(Exception):
    """A file, camera or setting cannot be used. The message is one line: what, where, and what to do."""
