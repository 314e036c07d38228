"""What has been said on a pull request: our own comments, and everyone else's."""

from collections import defaultdict

from msgspec import Struct

from redline.forges.forge import Comment, Forge
from redline.forges.markers import AnswerMarker, FindingMarker, SummaryMarker, read_marker


class Thread(Struct, frozen=True):
    """One of our inline comments, and the replies to it."""

    comment: Comment
    marker: FindingMarker
    replies: list[Comment]


class Summary(Struct, frozen=True):
    comment: Comment
    marker: SummaryMarker


class Conversation(Struct):
    summary: Summary | None = None
    threads: list[Thread] = []
    remarks: list[Comment] = []
    """Others' comments that answer none of our threads, or several at once."""
    repeats: list[Comment] = []
    """Our comments that say what an earlier one says, as two reviews at one moment can leave them."""
    comments: list[Comment] = []
    """All of them, the oldest first."""
    answers: dict[Comment, AnswerMarker] = {}

    def has_answered(self, comment: Comment) -> bool:
        return any(marker.to == comment.key for marker in self.answers.values())

    def finding_ids(self) -> set[str]:
        return {thread.marker.id for thread in self.threads}


def read_conversation(forge: Forge) -> Conversation:
    conversation = Conversation(comments=sorted(forge.comments(), key=lambda comment: comment.id))
    by_finding: dict[str, Thread] = {}
    by_discussion: defaultdict[str, dict[str, Thread]] = defaultdict(dict)
    for comment in conversation.comments:
        marker = read_marker(comment.body)
        if marker is None or comment.author.login.lower() != forge.account().lower():
            answered = list(by_discussion[comment.thread].values()) if comment.thread else []
            (answered[0].replies if len(answered) == 1 else conversation.remarks).append(comment)
        elif isinstance(marker, AnswerMarker):
            conversation.answers[comment] = marker
        elif isinstance(marker, FindingMarker):
            thread = by_finding.setdefault(marker.id, Thread(comment, marker, []))
            by_discussion[comment.thread][marker.id] = thread
            if thread.comment is not comment:
                conversation.repeats.append(comment)
        elif conversation.summary is None:
            conversation.summary = Summary(comment, marker)
        else:
            conversation.repeats.append(comment)
    conversation.threads = list(by_finding.values())
    return conversation
