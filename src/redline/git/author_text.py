"""What an author says a change is for, without what git, forges, bots and templates write around that."""

import re
from collections.abc import Iterable
from textwrap import dedent

from redline.git.repository import Repository
from redline.regexes import lazy_regex
from redline.text import decode, squeezed

_MAX_COMMITS = 200
# Of more commits than this, the bodies would crowd out the later subjects.
_MAX_WHOLE_MESSAGES = 10

_BOT_SECTION = lazy_regex(
    r"<!--(?![ \t]*end)[^>]{0,80}auto-?generated.*?(?:(<!--[ \t]*end [^>]{0,200}-->)|\Z)",
    re.IGNORECASE | re.DOTALL,
)
_COMMENT_OR_IMAGE = lazy_regex(
    r"^[ \t]*<!--.*?(?:-->|\Z)|<!--[^\n]{0,500}?-->"
    r"|!\[[^\]\n]{0,200}\]\([^)\n]{0,2000}\)|<img\b[^>]{0,2000}>",
    re.DOTALL | re.MULTILINE,
)
_NOISE_LINE = lazy_regex(
    r"""(?:[*-][ ])?(?:  # A squashed commit lists the subjects of its commits.
        Merge[ ](?:(?:remote-tracking[ ]|remote[ ])?branch(?:es)?|tag|commit)[ ]['"].*
      | Merge[ ]pull[ ]request[ ][#!'].*
      | Merge[ ](?:[0-9a-f]{7,}|\S+/\S+|main|master|develop)[ ]into[ ]\S+
      | (?:Merged[ ]in|See[ ]merge[ ]request)[ ]\S+(?:[ ]\(pull[ ]request[ ]\#\d+\))?
      | (?:fixup|squash|amend)![ ].*
      | Apply[ ](?:suggestions?[ ]from[ ]|\d+[ ]suggestion).*
      | (?:[\w-]+-by|Author):[ ].*> | (?:Change-Id|Reviewed-on|git-svn-id):[ ].*
      | \(cherry[ ]picked[ ]from[ ]commit[ ].*
      | Squashed[ ]commit[ ]of[ ]the[ ]following: | commit[ ][0-9a-f]{40}
      | Date:[ ]{2,}.* | Merge:(?:[ ][0-9a-f]{7,})+
      | \#?[ ]?Conflicts: | \#\t.* | \#[ ]This[ ]is[ ].*commit.*
      | \[[ ]\][ ].*  # A template's box that was left empty.
      | -{3,}
    )""",
    re.IGNORECASE | re.VERBOSE,
)
_HEADING = lazy_regex(r"(#{1,6}) ")
_MAILED_COMMIT = lazy_regex(rb"^From [0-9a-f]{40,64} Mon Sep 17 00:00:00 2001\n", re.MULTILINE)
_SHOWN_COMMIT = lazy_regex(rb"^commit [0-9a-f]{7,64}.*\n(?:\w+: .*\n)+\n((?:(?: {4}.*)?\n)+)", re.MULTILINE)
_END_OF_MAIL = lazy_regex(rb"^(?:---$|diff --git )", re.MULTILINE)


def author_text(messages: Iterable[str]) -> str:
    """One text of a pull request's description and commit messages. What is said twice stands once."""
    paragraphs: dict[str, str] = {}
    for message in messages:
        for paragraph in re.split(r"\n{2,}", _without_noise(message)):
            paragraphs.setdefault(squeezed(paragraph.removeprefix("* ")), paragraph)
    return "\n\n".join(filter(None, paragraphs.values()))


def commit_messages(repository: Repository, base: str, head: str) -> list[str]:
    """Of the commits that `head` has and `base` lacks, the oldest first. Merges have nothing to say."""
    options = ("--no-merges", "--reverse", f"-{_MAX_COMMITS}", "--no-commit-header", "--encoding=UTF-8")
    listing = repository.git("rev-list", *options, "--format=%B%x00", f"{base}..{head}", "--")
    messages = [_text(message).strip() for message in listing.split(b"\0")[:-1]]
    if len(messages) > _MAX_WHOLE_MESSAGES:
        return [message.partition("\n")[0] for message in messages]
    return messages


def messages_of_commit(repository: Repository, commit_id: str) -> list[str]:
    """Its own, and for a merge those of the commits that it brings in."""
    options = ("-1", "--no-commit-header", "--encoding=UTF-8", "--format=%P%x00%B")
    parents, _, message = repository.git("rev-list", *options, commit_id, "--").partition(b"\0")
    first, *others = parents.decode().split() or [""]
    return [_text(message), *(commit_messages(repository, first, commit_id) if others else ())]


def messages_of_patch(patch: bytes) -> list[str]:
    """Those that `git format-patch`, `git show` or `git log -p` wrote above the diffs."""
    # Each message is decoded by itself, since the code around it may be in another encoding.
    patch = b"\n".join(line.rstrip() for line in patch.splitlines())
    messages = [dedent(_text(message)) for message in _SHOWN_COMMIT.findall(patch)]
    for mail in _MAILED_COMMIT.split(patch)[1:]:
        from email import message_from_string, policy

        header, _, body = _text(_END_OF_MAIL.split(mail, maxsplit=1)[0]).partition("\n\n")
        subject = str(message_from_string(header, policy=policy.default).get("Subject", ""))
        messages.append(re.sub(r"^\[[^\]]*PATCH[^\]]*\] *", "", subject) + "\n\n" + body)
    return messages


def _text(data: bytes) -> str:
    """Git records no encoding for a message unless it is told one, so it may be GBK."""
    document = decode(data)
    return document.text if document else ""


def _without_noise(message: str) -> str:
    text = _COMMENT_OR_IMAGE.sub("", _BOT_SECTION.sub(lambda found: "" if found[1] else found[0], message))
    lines = [line.rstrip() for line in text.split("\n") if not _NOISE_LINE.fullmatch(line.strip())]
    kept: list[str] = []
    # Backwards, to see whether anything stands under a template's heading.
    next_level = 1
    for line in reversed(lines):
        level = len(heading[1]) if (heading := _HEADING.match(line)) else 7
        if not line or not heading or level < next_level:
            kept.append(line)
            next_level = level if line else next_level
    return "\n".join(reversed(kept)).strip()
