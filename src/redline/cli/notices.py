"""Notifying the operator's chat robots of a review."""

from redline.cli.options import Options
from redline.cli.output import say
from redline.cli.workspace import Workspace
from redline.config.forges import RobotSettings
from redline.errors import RedlineError
from redline.findings import Report
from redline.forges.forge import verdict_of
from redline.forges.robots import configured_robots, notify


def robots_to_notify(workspace: Workspace, options: Options) -> dict[str, RobotSettings]:
    robots = configured_robots(workspace.operator)
    if options.notify and not robots:
        raise RedlineError(
            "--notify needs a robot. Set REDLINE_ROBOT and REDLINE_ROBOT_URL, "
            "or add a [robots.NAME] table to your settings."
        )
    return robots


def notify_robots(
    robots: dict[str, RobotSettings], report: Report, options: Options, project: str, link: str = ""
) -> None:
    for problem in notify(robots, report, verdict_of(report, options.fail_on), project, link):
        say(f"warning: {problem}")
