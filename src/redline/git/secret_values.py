"""The secrets that the files of a change hold."""

from contextlib import suppress

from redline.errors import AnalysisError
from redline.git.change import Change
from redline.secrets.known import KnownSecrets, values_in


def secrets_of_change(change: Change) -> KnownSecrets:
    """Those in both sides of the changed files, private ones too, and in what the author wrote."""
    values = values_in(change.description)
    for file in change.files:
        for side, path in ((change.base, file.old_path or ""), (change.head, file.path)):
            # A file that cannot be read is shown to nobody, and its review reports why.
            with suppress(AnalysisError):
                values += values_in(side.text(path) or "", path)
    return KnownSecrets(values)
