"""Writing comments so that each appears once, whatever fails and however often it is tried."""

from collections.abc import Callable
from contextlib import suppress

from redline.forges.client import ForgeError, RateLimitError
from redline.forges.conversation import Conversation, Thread, read_conversation
from redline.forges.forge import Comment, Draft, Forge, PullRequest
from redline.forges.inline import restated
from redline.forges.markers import State


class Poster:
    """A step that fails is noted in `failures`, and the others are still tried."""

    def __init__(self, forge: Forge, pull: PullRequest) -> None:
        self._forge = forge
        self._pull = pull
        self.failures: list[ForgeError] = []
        self.has_added = False

    def add_inline(self, drafts: dict[str, Draft]) -> set[str]:
        """Takes drafts by their findings' ids, and returns the ids of those that are now on the forge."""
        posted: set[str] = set()
        try:
            if self._forge.posts_batches and len(drafts) > 1:
                posted = self._add_batch(drafts)
            for finding_id, draft in drafts.items():
                if finding_id not in posted and self._add_one(finding_id, draft):
                    posted.add(finding_id)
        except ForgeError as error:
            self.failures.append(error)
        self.has_added |= bool(posted)
        return posted

    def restate(self, thread: Thread, state: State, banner: str = "") -> bool:
        if thread.marker.state == state:
            return False
        try:
            self._forge.edit(thread.comment, restated(thread, state, banner))
        except ForgeError as error:
            self.failures.append(error)
            return False
        # The banner says it all; folding the thread needs rights that many tokens lack.
        with suppress(ForgeError):
            self._forge.set_resolved(thread.comment, state != "open")
        return True

    def write_summary(self, conversation: Conversation, body: str) -> None:
        summary = conversation.summary
        try:
            if summary is None:
                self._once(lambda: self._forge.add_comment(body), lambda now: now.summary is not None)
                self.has_added = True
            elif summary.comment.body.replace("\r\n", "\n").strip() != body:
                self._forge.edit(summary.comment, body)
        except ForgeError as error:
            self.failures.append(error)

    def answer(self, comment: Comment, body: str) -> None:
        """Raises ForgeError."""
        self._once(
            lambda: self._forge.reply(self._pull, comment, body), lambda now: now.has_answered(comment)
        )

    def remove_repeats(self, earlier: Conversation) -> None:
        """Two reviews at one moment each find a comment missing. Both then keep the older copy."""
        # What stays behind is removed by the next review.
        with suppress(ForgeError):
            conversation = read_conversation(self._forge) if self.has_added else earlier
            answered = {reply.thread for thread in conversation.threads for reply in thread.replies}
            for comment in conversation.repeats:
                if comment.thread not in answered:
                    self._forge.delete(comment)

    def _add_batch(self, drafts: dict[str, Draft]) -> set[str]:
        try:
            self._forge.add_inline(self._pull, list(drafts.values()))
        except ForgeError:
            # None of it may have arrived, or all, or a part. The rest is then sent one by one.
            return read_conversation(self._forge).finding_ids() & drafts.keys()
        return set(drafts)

    def _add_one(self, finding_id: str, draft: Draft) -> bool:
        try:
            self._once(
                lambda: self._forge.add_inline(self._pull, [draft]),
                lambda now: finding_id in now.finding_ids(),
            )
        except ForgeError as error:
            if error.is_denial or isinstance(error, RateLimitError) or error.status is None:
                raise
            # A refused position is no failure: the summary has room for the finding.
            if not error.is_invalid:
                self.failures.append(error)
            return False
        return True

    def _once(self, post: Callable[[], None], has_arrived: Callable[[Conversation], bool]) -> None:
        """After an answer that leaves it open whether a comment was made, looks before trying again."""
        for is_last_try in (False, True):
            try:
                post()
                return
            except ForgeError as error:
                if error.is_denial or error.is_invalid:
                    raise
                if has_arrived(read_conversation(self._forge)):
                    return
                if is_last_try:
                    raise
