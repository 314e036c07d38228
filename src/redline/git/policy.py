"""The repository's settings, read from the side of a change that may set them."""

from redline.config.parsing import parse_settings
from redline.config.repository import SETTINGS_PATH, RepositorySettings
from redline.errors import AnalysisError, RedlineError
from redline.git.snapshot import Snapshot
from redline.i18n import Language, language_named


def language_of_reports(policy: Snapshot) -> Language:
    """English if the settings are broken. Whoever needs them for more than words reports that."""
    try:
        return language_named(load_repository_settings(policy).language)
    except RedlineError:
        return "en"


def with_own_encodings(snapshot: Snapshot) -> Snapshot:
    """Decoded as the settings in it say."""
    return snapshot.decoded_as(load_repository_settings(snapshot).encodings)


def load_repository_settings(policy: Snapshot) -> RepositorySettings:
    path = policy.resolve(SETTINGS_PATH)
    if path is None:
        raise RedlineError("is a link that leaves the repository", SETTINGS_PATH)
    if path not in policy:
        return RepositorySettings()
    try:
        # Always with the default encodings, since this file is what names the others.
        text = Snapshot(policy.entries).text(path)
    except AnalysisError as error:
        raise RedlineError(error.message, SETTINGS_PATH) from error
    if text is None:
        raise RedlineError("is not text; save it as UTF-8", SETTINGS_PATH)
    return parse_settings(text, SETTINGS_PATH, RepositorySettings)
