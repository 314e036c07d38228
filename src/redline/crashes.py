"""Faults of Redline's own. The caller reports one in a line and goes on; its traceback is kept on request."""

import os
import sys
from contextlib import suppress


def record_crash(error: Exception) -> None:
    """Prints the traceback if REDLINE_DEBUG is set, and appends it to the file in REDLINE_CRASH_LOG."""
    is_shown, log = os.environ.get("REDLINE_DEBUG"), os.environ.get("REDLINE_CRASH_LOG")
    if not is_shown and not log:
        return

    from traceback import format_exception

    from redline.secrets import mask

    traceback = mask("".join(format_exception(error)))
    if is_shown:
        sys.stderr.write(traceback)
    if log:
        # A log that cannot be written must not cost the run its results.
        with suppress(OSError), open(log, "a", encoding="utf-8", errors="backslashreplace") as file:
            file.write(traceback)
