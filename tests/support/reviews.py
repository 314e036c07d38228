"""Reviews of a change in memory, with no operator's settings and no model."""

from redline.review.request import ISOLATED, ReviewRequest
from redline.review.session import Session


def session_of(change, environment=ISOLATED, **request):
    return Session(ReviewRequest(change=change, **request), environment)


def review(change, environment=ISOLATED, **request):
    return session_of(change, environment, **request).report()
