"""Which comments ask Redline something."""

import re

from msgspec import Struct

from redline.forges.conversation import Conversation
from redline.forges.feedback import is_meant_for_us, own_words
from redline.forges.forge import Comment, Event, Forge, Person
from redline.forges.markers import read_marker

_ASK = re.compile(r"(?:@\S+\s+)?/redline\s+ask(?![a-z_-])[\s:：,，]*(.*)", re.IGNORECASE | re.DOTALL)
_ADDRESSEE = re.compile(r"(?:回复\s*)?@([\w.\[\]-]*[\w\]])")
# Gitea and Gitee do not tell which accounts are bots.
_BOT_NAME = re.compile(r"\[bot\]$|(^|[-_.])(ro)?bot($|[-_.])", re.IGNORECASE)


class Question(Struct, frozen=True):
    comment: Comment
    text: str
    earlier: list[Comment]
    """What was said before it in its discussion."""


def may_ask(event: Event) -> bool:
    """As far as a webhook tells."""
    if event.writer is None or read_marker(event.text) or is_meant_for_us(event.text):
        return False
    return event.may_be_reply or bool(_ASK.match(own_words(event.text)))


def open_questions(
    forge: Forge, conversation: Conversation, writer: Person, comment_id: int | None
) -> list[Question]:
    """The comment with this id if it is one. Without an id, the writer's that end a discussion of a line."""
    last = {comment.thread: comment for comment in conversation.comments if comment.is_inline}
    named = [comment for comment in conversation.comments if comment.id == comment_id]
    found = (
        _question(forge, conversation, comment)
        for comment in (named if comment_id else last.values())
        if comment.author.login == writer.login and not conversation.has_answered(comment)
    )
    return list(filter(None, found))


def is_ours(forge: Forge, comment: Comment) -> bool:
    return comment.author.login.lower() == forge.account().lower()


def _question(forge: Forge, conversation: Conversation, comment: Comment) -> Question | None:
    is_bot = comment.is_by_bot or _BOT_NAME.search(comment.author.login) or is_ours(forge, comment)
    if is_bot or read_marker(comment.body):
        return None
    earlier = _before(conversation, comment)
    words = own_words(comment.body)
    if asked := _ASK.match(words):
        return Question(comment, asked[1].strip(), earlier)
    addressee = _ADDRESSEE.match(words)
    is_for_another = addressee and not forge.account().lower().startswith(addressee[1].lower())
    if not words or words.startswith("/") or is_for_another or is_meant_for_us(comment.body):
        return None
    # People may go on among themselves in a discussion of their own, in which we were asked once.
    is_reply = any(is_ours(forge, each) and read_marker(each.body) for each in (*earlier[:1], *earlier[-1:]))
    return Question(comment, words, earlier) if is_reply else None


def _before(conversation: Conversation, comment: Comment) -> list[Comment]:
    """With our answers to them, which on Gitee stand apart."""
    said = [
        each
        for each in conversation.comments
        if each.id < comment.id
        and (each.thread == comment.thread if comment.thread else each.id == comment.parent)
    ]
    keys = {each.key for each in said}
    answers = [each for each, marker in conversation.answers.items() if marker.to in keys]
    return sorted({*said, *answers}, key=lambda each: each.id)
