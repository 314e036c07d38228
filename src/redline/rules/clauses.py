"""Splitting a rule's prose into its separate demands."""

import re
from collections.abc import Iterator
from itertools import pairwise

from msgspec import Struct

from redline.rules.markdown import Block, read_blocks
from redline.rules.rule import BACKGROUND, Clause
from redline.rules.wording import (
    is_about_rules,
    is_background,
    is_demand,
    is_listing,
    strength_of,
    tagged_strength,
)

MAX_CLAUSE_CHARACTERS = 1200
"""A longer passage becomes several clauses, so that each fits the smallest window."""

_MAX_HEADING_CHARACTERS = 240
_SENTENCE_ENDS = (".", "!", "?", "。", "！", "？", "；", ":", "：")
_BREAKS = (re.compile(r"\n|[.!?] |[。！？]"), re.compile(r"[;,] |[；，]"), re.compile(r"\s"))
_BOLD_LINE = re.compile(r"(\*\*|__)[^*_]{1,60}\1")
_PROSE_FENCES = {"markdown", "md", "mdc"}
_PLAIN_FENCES = {"", "text", "txt", "plaintext"}
_SHELL_FENCES = {"bash", "sh", "shell", "console", "zsh", "powershell", "cmd", "bat"}
# Labels and list items rank below every heading.
_LABEL_DEPTH = 7
_ITEM_DEPTH = 8


class _Context(Struct, frozen=True):
    """A heading, or a line that introduces a list."""

    depth: int
    text: str


class _Passage(Struct):
    text: str
    line: int
    contexts: list[_Context]
    is_code: bool = False


def split_clauses(blocks: list[Block], is_guide: bool = False) -> tuple[Clause, ...]:
    """The demands in these blocks, in order. From a guide, overviews and commands are left out."""
    clauses: list[Clause] = []
    follows_clause = False
    blocks = _with_prose_unfenced(blocks)
    for passage in _passages(_without_commands(blocks) if is_guide else blocks):
        titles = [context.text for context in passage.contexts]
        if passage.is_code:
            # In a guide, code counts where it illustrates a demand or stands under a heading of rules.
            if is_guide and not follows_clause and not any(map(is_about_rules, titles[-1:])):
                continue
        elif is_guide and _is_background(passage):
            follows_clause = False
            continue
        follows_clause = True
        strengths = [tagged_strength(passage.text), *map(strength_of, reversed(titles))]
        severity = next(filter(None, strengths), None)
        trail = " > ".join(title for title in titles if not title.endswith(".md"))
        heading = trail[-_MAX_HEADING_CHARACTERS:]
        previous = clauses[-1] if clauses else None
        if passage.is_code and previous and previous.heading == heading:
            illustrated = f"{previous.text}\n{passage.text}"
            if len(illustrated) <= MAX_CLAUSE_CHARACTERS:
                clauses[-1] = Clause(illustrated, previous.line, heading, previous.severity)
                continue
        clauses.extend(Clause(text, line, heading, severity) for text, line in _pieces(passage))
    return tuple(clauses)


def background_in(blocks: list[Block]) -> tuple[Clause, ...]:
    """The prose that `split_clauses` leaves out of a guide."""
    passages = _passages(_without_commands(_with_prose_unfenced(blocks)))
    return tuple(
        Clause(passage.text, passage.line, set_aside_as=BACKGROUND)
        for passage in passages
        if not passage.is_code and _is_background(passage)
    )


def _is_background(passage: _Passage) -> bool:
    has_title = bool(passage.contexts) and passage.contexts[0].depth == 1
    return is_background(passage.text, [context.text for context in passage.contexts], has_title)


def _with_prose_unfenced(blocks: list[Block]) -> list[Block]:
    """People paste whole rule files inside a fence."""
    unfenced = []
    for block in blocks:
        language = block.info.lower()
        is_list = sum(line.startswith(("- ", "* ")) for line in block.lines) * 2 > len(block.lines)
        if block.kind == "fence" and (language in _PROSE_FENCES or (language in _PLAIN_FENCES and is_list)):
            unfenced.extend(read_blocks(block.text, block.line + 1))
        else:
            unfenced.append(block)
    return unfenced


def _without_commands(blocks: list[Block]) -> list[Block]:
    """Leaves out commands to type and directory trees, with the line that introduces them."""
    kept: list[Block] = []
    for block in blocks:
        language = block.info.lower()
        is_shown = language in _SHELL_FENCES or (language in _PLAIN_FENCES and is_listing(block.text))
        if block.kind != "fence" or not is_shown:
            kept.append(block)
        elif (
            kept and kept[-1].kind != "heading" and _is_label(kept[-1].text) and not is_demand(kept[-1].text)
        ):
            kept.pop()
    return kept


def _passages(blocks: list[Block]) -> Iterator[_Passage]:
    contexts: list[_Context] = []
    for block, following in zip(blocks, [*blocks[1:], None], strict=False):
        if block.kind == "fence":
            if block.text.strip():
                yield _Passage(f"```{block.info}\n{block.text}\n```", block.line, contexts, is_code=True)
            continue
        depth = _depth(block)
        contexts = [context for context in contexts if context.depth < depth]
        if block.kind == "row":
            header = [_Context(depth, block.info)] if block.info else []
            yield _Passage(block.text, block.line, contexts + header)
            continue
        has_children = following is not None and _depth(following) > depth
        parts = _statements(block)
        for part in parts:
            introduces = has_children and part is parts[-1] and following is not None
            if block.kind == "heading":
                # A heading can be the demand itself, with nothing or only code below it.
                is_alone = not has_children or (following is not None and following.kind == "fence")
                is_said = is_alone and is_demand(part.text) and not _is_bare_label(part.text)
            else:
                is_said = not (
                    introduces and following and following.kind != "fence" and _is_label(part.text)
                )
            if is_said and re.search(r"\w", part.text):
                yield _Passage(part.text, part.line, contexts)
            if block.kind == "heading" or (introduces and (block.kind == "item" or not is_said)):
                contexts = [*contexts, _Context(depth, part.text.strip("*_:： "))]


def _depth(block: Block) -> int:
    if block.kind == "heading":
        return block.depth
    if block.kind == "fence":
        return _ITEM_DEPTH * 100
    if block.kind == "paragraph" and block.depth < 2:
        return _LABEL_DEPTH
    return _ITEM_DEPTH + block.depth


def _is_label(text: str) -> bool:
    """Whether this only introduces what follows, and so goes with each of those clauses."""
    is_one_short_sentence = len(text) <= 100 and not re.search(r"[.!?] \w|[。\n]", text)
    return is_one_short_sentence and (
        text.rstrip("*_").endswith((":", "：")) or bool(_BOLD_LINE.fullmatch(text))
    )


def _is_bare_label(text: str) -> bool:
    return len(text) < 6 or (text.isascii() and len(text.split()) < 3)


def _statements(block: Block) -> list[_Passage]:
    """A wrapped paragraph is one statement, but many people write one to a line without bullets."""
    lines = block.lines
    starts = [0]
    is_punctuated = lines[-1].endswith(_SENTENCE_ENDS)
    for position, (previous, line) in enumerate(pairwise(lines) if block.kind == "paragraph" else (), 1):
        has_ended = previous.endswith(_SENTENCE_ENDS) or not (is_punctuated or previous.endswith((",", "，")))
        if has_ended and not line[0].islower() and previous[-1] not in ":：":
            starts.append(position)
    return [
        _Passage("\n".join(lines[start:end]), block.line + start, [])
        for start, end in pairwise([*starts, len(lines)])
    ]


def _pieces(passage: _Passage) -> Iterator[tuple[str, int]]:
    """The passage in pieces within the limit, each with its line, broken at the best place."""
    text, line, start = passage.text, passage.line, 0
    while start < len(text):
        end = start + MAX_CLAUSE_CHARACTERS
        if end < len(text):
            ends = ([found.end() for found in breaks.finditer(text, start, end)] for breaks in _BREAKS)
            end = next((found[-1] for found in ends if found), end)
        piece = text[start:end]
        if piece.strip():
            yield piece.strip(), line + piece[: len(piece) - len(piece.lstrip())].count("\n")
        line += piece.count("\n")
        start = end
