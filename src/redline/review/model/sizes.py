"""How large a question may be. Context is sized by the change, and never padded to the window."""

from collections.abc import Sequence

from msgspec import Struct

from redline.review.model.passages import Passage
from redline.review.model.rendering import heading_tokens

# Git's header names a file four times.
_HEADINGS_IN_A_DIFF = 3
_HUNK_TOKENS = 15


class Sizes(Struct, frozen=True, kw_only=True):
    """In tokens, or as shares of the passages that a question is about."""

    share_of_edits: float
    share_of_new_code: float
    """New code brings its own surroundings."""
    min_context: int = 0
    for_functions: int = 0
    """What whole functions may take even where the context's share is less. With 0, the share is a limit."""
    look_up_share: float
    min_look_ups: int

    def context_of(self, passage: Passage) -> int:
        kept = sum(row.mark == " " for row in passage.rows)
        edited = min(1, 3 * kept / len(passage.rows))
        share = edited * self.share_of_edits + (1 - edited) * self.share_of_new_code
        return int(share * (passage.tokens + _HUNK_TOKENS))

    def context(self, passages: Sequence[Passage]) -> int:
        return max(sum(map(self.context_of, passages)), self.min_context)

    def look_ups(self, passages: Sequence[Passage]) -> int:
        return max(int(self.look_up_share * diff_tokens(passages)), self.min_look_ups)


LARGE = Sizes(
    share_of_edits=0.9,
    share_of_new_code=0.5,
    min_context=600,
    for_functions=2500,
    look_up_share=0.45,
    min_look_ups=2400,
)
WHOLE_IN_SMALL_WINDOW = Sizes(
    share_of_edits=0.6,
    share_of_new_code=0.3,
    min_context=1000,
    for_functions=3000,
    look_up_share=0.3,
    min_look_ups=1000,
)
"""For a small window that holds the whole change."""
SMALL = Sizes(share_of_edits=0.5, share_of_new_code=0.04, look_up_share=0.3, min_look_ups=600)
"""For one of many questions in a small window or a scan."""
REPEATED = Sizes(share_of_edits=0.1, share_of_new_code=0, look_up_share=0.2, min_look_ups=600)
"""For one of many questions that each repeat long rules, or that show the code again for more of them."""


def diff_tokens(passages: Sequence[Passage]) -> int:
    """About what `git diff` would take for them."""
    headings = sum(map(heading_tokens, {passage.path for passage in passages}))
    return _HEADINGS_IN_A_DIFF * headings + sum(passage.tokens + _HUNK_TOKENS for passage in passages)


def bare_tokens(passages: Sequence[Passage]) -> int:
    """What they take in a question with no context."""
    headings = sum(map(heading_tokens, {passage.path for passage in passages}))
    return headings + sum(passage.tokens for passage in passages)
