"""`review --pr`: reviewing a pull request, and posting the result."""

from typing import NoReturn

import typer

from redline.cli.app import INCOMPLETE
from redline.cli.notices import notify_robots, robots_to_notify
from redline.cli.options import Options
from redline.cli.output import say
from redline.cli.reviewing import write_review
from redline.cli.workspace import Workspace
from redline.forges.client import ForgeError
from redline.forges.reviewing import Publication, PullRequestReview, SupersededError, open_review
from redline.forges.sites import address_of_url, configured_sites, not_configured
from redline.text import counted


def run_pull_request_review(workspace: Workspace, url: str, options: Options) -> NoReturn:
    address = address_of_url(url, configured_sites(workspace.operator), allow_unconfigured=True)
    if not address.site.is_configured and not options.post:
        say(f"{not_configured(address.site.web_url)} Trying without.")
    robots = robots_to_notify(workspace, options)
    publication = None
    with open_review(address, workspace.home.cache_directory, post=options.post) as review:
        report = write_review(workspace, lambda: review.change, options, review.finish)
        if options.post:
            publication = _publish(review, options)
    if options.notify or (publication and publication.is_news):
        notify_robots(robots, report, options, address.project, address.url)
    if options.post and (publication is None or publication.failures):
        raise typer.Exit(INCOMPLETE)
    raise typer.Exit(report.exit_status(options.fail_on))


def _publish(review: PullRequestReview, options: Options) -> Publication | None:
    try:
        publication = review.publish(options.fail_on)
    except SupersededError as error:
        say(f"{error}, so this review is superseded and was not published.")
        return None
    except ForgeError as error:
        say(f"error: the review was not published: {error}")
        return None
    for failure in publication.failures:
        say(f"error: {failure}")
    tally = f"{counted(publication.added, 'new comment')}, {publication.resolved} resolved"
    if publication.failures:
        say(f"Published in part ({tally}). Running it again adds only what is missing.")
    else:
        say(f"Published: {tally}.")
    return publication
