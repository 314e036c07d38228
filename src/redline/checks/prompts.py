"""The renderings of prompt templates that a review concerns."""

from redline.analysis.prompts.renderings import Rendering, find_renderings
from redline.checks.program import Program


def renderings_under_review(program: Program) -> list[Rendering]:
    """Those that involve a file under review, or whose template is missing."""
    reviewed = set(program.paths)
    found = program.index.shared(find_renderings)
    return [each for each in found if each.missing or any(span.path in reviewed for span in each.spans)]
