"""The failures that ELDON expects. Their messages are written to be shown as they are."""

import errno
import sqlite3


class EldonError(Exception):
    """Something is wrong that the user can put right."""


class ToolError(EldonError):
    """A tool could not do its job. The message tells the model what to do next."""


class Slip(ToolError):
    """The call was miswritten. That says nothing of the task, so the model's next step can't be to give up."""


EXPECTED = (EldonError, OSError, sqlite3.OperationalError)


def explain(error: BaseException) -> str:
    """One sentence about `error`, for a person or a model."""
    if isinstance(error, sqlite3.Error):
        if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_FULL:
            return "The disk that holds ELDON's home is full. Free some space and try again."
        return f"ELDON's database failed: {error}. Check that its disk has space and can be written."
    if isinstance(error, OSError) and error.strerror:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            where = f" at {error.filename}" if error.filename else ""
            return f"The disk is full{where}. Free some space and try again."
        return f"{error.strerror}: {error.filename}" if error.filename else error.strerror
    if isinstance(error, EldonError):
        return str(error)
    return f"{type(error).__name__}: {error}"
