"""From the bytes of a webhook to what it asks for."""

import json
from urllib.parse import parse_qs

import msgspec

from redline.errors import RedlineError
from redline.forges.feedback import is_meant_for_us
from redline.forges.forge import Event, Headers
from redline.forges.kinds import FORGES
from redline.forges.questions import may_ask
from redline.forges.sites import Site

_MAX_NUMBER = 10**12


def read_event(site: Site, headers: Headers, body: bytes) -> Event | None:
    """For a delivery that has been verified. None if it is no concern of ours, as our own comments are."""
    try:
        # GitHub's default content type wraps the JSON in a form.
        is_form = body.startswith(b"payload=")
        payload = json.loads(parse_qs(body.decode())["payload"][0] if is_form else body)
        event = FORGES[site.settings.kind].read_event(headers, payload)
        event = msgspec.convert(msgspec.to_builtins(event), Event) if event else None
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise RedlineError(f"this is not a webhook as {site.settings.kind} sends them") from None
    if event and not 0 < event.number < _MAX_NUMBER:
        raise RedlineError("this webhook names no pull request")
    return event if event and (not event.text or is_meant_for_us(event.text) or may_ask(event)) else None
