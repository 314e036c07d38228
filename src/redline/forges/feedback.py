"""Maintainers' reactions to findings. A comment can dismiss, rate or ask for a review, and no more."""

import re
from typing import Literal

from msgspec import Struct

from redline.cache import digest
from redline.forges.client import ForgeError
from redline.forges.conversation import Conversation, Thread
from redline.forges.forge import Comment, Forge, Person, Thumb
from redline.i18n import tr, translatable
from redline.secrets import mask
from redline.text import split_lines

_COMMAND = re.compile(
    r"(?:@\S+\s+)?/redline\s+(dismiss|review)(?![\w-])[\s:：,，]*(.*)", re.IGNORECASE | re.DOTALL
)
_FINDING_ID = re.compile(r"`?([0-9a-f]{12})\b`?[\s:：,，]*")
_THUMBS = {"👍": True, "+1": True, ":+1:": True, ":thumbsup:": True}
_THUMBS |= {"👎": False, "-1": False, ":-1:": False, ":thumbsdown:": False}
_MAX_REASON_LENGTH = 500
_UNCLEAR = translatable(
    "A dismissal by `{login}` does not tell which finding it means. Write `/redline dismiss ID`."
)
_MAY_NOT_ASK = translatable(
    "The token may not ask whether `{login}` is a maintainer, so their feedback "
    "does not count. Make the token's account an administrator of the repository."
)


class Command(Struct, frozen=True):
    name: Literal["dismiss", "review"]
    finding_id: str | None = None
    why: str = ""


class Opinion(Struct, frozen=True):
    finding_id: str
    login: str
    is_useful: bool
    why: str = ""


class Feedback(Struct):
    dismissals: dict[str, Opinion] = {}
    """By the finding's id."""
    ratings: list[Opinion] = []
    problems: list[tuple[str, str]] = []
    """Each is a note's English and the login that it names, so that the digest needs no language."""

    @property
    def notes(self) -> list[str]:
        return [tr(text, login=login) for text, login in self.problems]

    def digest(self) -> str:
        """Of all that would change a review's summary."""
        notes = (text.format(login=login) for text, login in self.problems)
        return digest(*sorted(self.dismissals), *notes)[:12]


def read_command(body: str) -> Command | None:
    """A command opens its comment, quotations aside, so that talk about one is not taken for it."""
    found = _COMMAND.match(own_words(body))
    if found is None:
        return None
    if found[1].lower() == "review":
        return Command("review")
    named = _FINDING_ID.match(found[2])
    why = mask(found[2][named.end() if named else 0 :])
    return Command("dismiss", named[1] if named else None, " ".join(why.split())[:_MAX_REASON_LENGTH])


def is_meant_for_us(body: str) -> bool:
    return read_command(body) is not None or own_words(body) in _THUMBS


def read_feedback(forge: Forge, conversation: Conversation) -> Feedback:
    reader = _Reader(forge)
    finding_ids = {reply: thread.marker.id for thread in conversation.threads for reply in thread.replies}
    for comment in sorted([*finding_ids, *conversation.remarks], key=lambda comment: comment.id):
        reader.read_dismissal(comment, finding_ids.get(comment))
    for thread in conversation.threads:
        reader.read_thumbs(thread)
    return reader.feedback


class _Reader:
    def __init__(self, forge: Forge) -> None:
        self._forge = forge
        self._maintainers: dict[Person, bool] = {}
        self._can_read_reactions = True
        self.feedback = Feedback()

    def read_dismissal(self, comment: Comment, thread_finding_id: str | None) -> None:
        command = read_command(comment.body)
        if command is None or command.name != "dismiss" or not self._is_maintainer(comment.author):
            return
        login = comment.author.login
        unclear = (_UNCLEAR, login)
        # Only their latest attempt needs an answer.
        self.feedback.problems = [each for each in self.feedback.problems if each != unclear]
        if finding_id := command.finding_id or thread_finding_id:
            self.feedback.dismissals[finding_id] = Opinion(finding_id, login, False, command.why)
        else:
            self.feedback.problems.append(unclear)

    def read_thumbs(self, thread: Thread) -> None:
        thumbs = self._reactions(thread.comment)
        for reply in thread.replies:
            if (is_up := _THUMBS.get(own_words(reply.body))) is not None:
                thumbs.append(Thumb(reply.author, is_up))
        latest = {thumb.person: thumb.is_up for thumb in thumbs}
        self.feedback.ratings += [
            Opinion(thread.marker.id, person.login, is_up)
            for person, is_up in latest.items()
            if self._is_maintainer(person)
        ]

    def _reactions(self, comment: Comment) -> list[Thumb]:
        if self._can_read_reactions and comment.may_have_reactions:
            try:
                return self._forge.thumbs(comment)
            except ForgeError:
                # Thumbs decide nothing, and the next review reads them again.
                self._can_read_reactions = False
        return []

    def _is_maintainer(self, person: Person) -> bool:
        if person not in self._maintainers:
            try:
                self._maintainers[person] = bool(person.login) and self._forge.is_maintainer(person)
            except ForgeError as error:
                if not error.is_denial:
                    raise
                self._maintainers[person] = False
                self.feedback.problems.append((_MAY_NOT_ASK, person.login))
        return self._maintainers[person]


def own_words(body: str) -> str:
    """Without quotations."""
    return "\n".join(line for line in split_lines(body) if not line.lstrip().startswith(">")).strip()
