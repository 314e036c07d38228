"""What a sentence's surroundings say: its language, its places, and whether it only describes."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cache, lru_cache

from redline.regexes import lazy_regex
from redline.rules.rule import Clause, Rule
from redline.rules.scope import named_languages
from redline.rules.ties.stance import Sentence, has_modal, neutral_words, sentences_of
from redline.rules.ties.words import Found, Phrases, Place, Word, length_of, vocabulary, words_of
from redline.syntax.languages import SCRIPT_LANGUAGES

UNCHECKED = "other"
_FEW = 10
"""In a file with more clauses, a heading above them all is its title."""
_MINOR = 5
_MAX_TERSE_WORDS = 18
_MAX_LABEL = 8
_MARKED = {"required", "forbidden", "asked"}
_BINDING = {"binds", "quantifies"}
CONJUNCTIONS = {"and", "&", "/", ",", "、", "和", "与", "及"}
# "`Name` - what it is", "`Name` maps ..." or "Name 1.5".
_GLOSSARY_ENTRY = lazy_regex(
    r"[|*\s]*`[^`]+`\**\s[-–—]\s|[|*\s]*`?(?:(?:\w+/)*(?:[A-Z][a-z]+){3,}|[\w./-]+/|[\w/]+\.java)`?\**(?:\s*[:：|(（-]|\s[a-z]+s\s)"
    r"|\**`?(?:[A-Z][a-z]+){2}`?\** (?!is |has )(?:[a-z]+s |负责|会|用于|提供|实现)"
    r"|[|*\s]*`?[A-Z]\w*(?:Filter|Interceptor|Aspect|Config|Configuration)\b"
    r"|`[\w.-]+/[\w./-]*` [一-鿿]{2,12}$|“[^“”]*”$|.{0,20}[A-Za-z]{2}[`*]* v?\d+\.[\dx]+[^,，]{0,16}$"
)
# "**Auth**: `JwtFilter` stores the user".
_ROLE_OF_A_CLASS = lazy_regex(
    r"[^:：`]{1,30}[:：][*\s]*`(?:[A-Z][a-z]+){2,}`\s*(?:(?!is |has )[a-z]+s |负责|会|用于|提供|实现)"
)
_COMMENT = lazy_regex(r"(?:(?<!\S)(?://|/\*+|<!--|--|#)|^\s*(?=[❌✅]))(.*?)(?:\*/|-->)?\s*$", re.MULTILINE)
_VERDICT = lazy_regex(
    r"\s*(?:(❌|bad|wrong|incorrect|avoid|don't|错误(?![处码信日])|反例|不推荐|不好)"
    r"|✅|good|correct|prefer|正确|正例|推荐|好的)",
    re.IGNORECASE,
)


@cache
def phrases_of(table: str) -> Phrases[str]:
    """A table of the vocabulary, where each phrase means its key."""
    return Phrases((phrases, key) for key, phrases in getattr(vocabulary(), table).items())


def sections_of(clauses: Sequence[Clause], sentences: list[list[Sentence]]) -> list[str | None]:
    """For each clause, whether its section has "rules" or not, going by the nearest heading that tells.

    A title describes no section. Where no other heading tells, the clauses beside it do: in a "list", hardly
    any of them is marked as a demand.
    """
    titles = {clause.heading.partition(" > ")[0] for clause in clauses}
    title = min(titles) if len(titles) == 1 and len(clauses) > _FEW else None
    marked: dict[str, list[bool]] = defaultdict(list)
    for clause, own in zip(clauses, sentences, strict=True):
        marked[clause.heading].append(any(not _MARKED.isdisjoint(each.stances) for each in own))
    sections: dict[str, str | None] = {}
    for heading, marks in marked.items():
        trail = [each for each in reversed(heading.split(" > ")) if each != title]
        kind = next(filter(None, map(_kind_of, trail)), None)
        is_list = bool(trail) and len(marks) > 2 and sum(marks) * _MINOR < len(marks)
        if kind == "mixed":
            sections[heading] = "list" if is_list else None
        elif title and _kind_of(title) == "rules":
            sections[heading] = kind or (None if is_list else "rules")
        else:
            sections[heading] = kind or ("list" if is_list else None)
    return [sections[clause.heading] for clause in clauses]


def only_describes(clause: Clause, section: str | None, sentence: Sentence, is_one_name: bool) -> bool:
    """ "Constants: UPPER_CASE" is a demand. A list of features, a glossary or a long statement is none.

    `is_one_name` says that the wording is as little as "MapStruct", which any text may mention.
    """
    words, stances = sentence.words, sentence.stances
    tones = _tones(words)
    if "narrates" in tones or section == "log":
        return True
    is_contrast = clause.text.startswith("|") and "forbidden" in stances and section != "inventory"
    if "binds" in tones or (
        is_contrast and not (section == "describes" and _GLOSSARY_ENTRY.match(clause.text))
    ):
        return False
    if "states" in tones and section != "rules" and not has_modal(words) and stances[0] not in _MARKED:
        return True
    if "quantifies" in tones:
        return False
    if section == "inventory" or _GLOSSARY_ENTRY.match(clause.text) or _ROLE_OF_A_CLASS.match(clause.text):
        return True
    opening = label_of(sentence)
    is_command = stances[opening] in _MARKED and (section != "describes" or sentence.is_plain[opening])
    if section == "describes":
        # "Use X" is a command, while "使用 X" may be a statement.
        return not (is_command and (stances[opening] == "forbidden" or words[opening].text.isascii()))
    if is_command:
        return False
    if is_one_name and section == "list" and _MARKED.isdisjoint(stances):
        return True
    is_doubtful = is_one_name and section != "rules" and ("forbidden" not in stances or "describes" in tones)
    if "reports" in tones or (not _MARKED.isdisjoint(stances) and not is_doubtful):
        return "reports" in tones
    if section != "rules" and _MARKED.isdisjoint(stances) and _is_fragment(clause, section, sentence):
        return True
    most = _MAX_TERSE_WORDS / (3 if is_doubtful else 1)
    is_setting = section == "rules" and opening > 0 and length_of(words) <= _MAX_LABEL
    return ("describes" in tones and not is_setting) or length_of(
        word for word in words if not word.is_code
    ) > most


def _is_fragment(clause: Clause, section: str | None, sentence: Sentence) -> bool:
    """ "Insecure deserialization" only names a thing. Chinese has no imperative, so there the list tells."""
    has_label = label_of(sentence) or any(word.text == "—" for word in sentence.words[:_MAX_LABEL])
    if has_label or any(word.number for word in sentence.words):
        return False
    if not all(word.text.isascii() for word in sentence.words if word.text.isalpha()):
        return section == "list" and "rules" not in map(_kind_of, clause.heading.split(" > "))
    first = next((at for at, word in enumerate(sentence.words) if word.text.isalpha()), 0)
    verbs = phrases_of("verbs").longest(sentence.words)
    return not any(each.meaning == "linking" or each.start == first for each in verbs)


def label_of(sentence: Sentence) -> int:
    """The position of the first word after a label such as "Mapping:", or 0."""
    return next((at + 1 for at, word in enumerate(sentence.words[:-1][:_MAX_LABEL]) if word.text in ":】"), 0)


def surely_demands(section: str | None, sentence: Sentence) -> bool:
    """By a word such as "must", by its verb, or by standing among rules without the form of a statement."""
    tones = _tones(sentence.words)
    if "binds" in tones or "forbidden" in sentence.stances:
        return "binds" in tones or section not in ("describes", "inventory")
    if tones - {"quantifies"}:
        return False
    is_terse = length_of(sentence.words) <= _MAX_LABEL
    return section == "rules" or (section is None and (is_terse or "required" in sentence.stances))


def is_aside(at: int, sentence: Sentence) -> bool:
    """Whether the word stands in a statement that only leads to the demand: "X 已自动导入，不要再 import"."""
    phrase = sentence.phrase_at(at)
    words = sentence.words[phrase.start : phrase.stop]
    return sentence.stances[at] == "stated" and "reports" in _tones(words) and not has_modal(words)


@lru_cache(maxsize=256)
def _kind_of(heading: str) -> str | None:
    kinds = {each.meaning for each in phrases_of("sections").longest(words_of(heading))}
    return next((kind for kind in ("inventory", "rules", "log", "describes", "mixed") if kind in kinds), None)


def sentences_around(clause: Clause, previous: Clause | None) -> list[Sentence]:
    """The demands in the comments of the clause's example, and in a heading that it is the first below."""
    *above, heading = clause.heading.split(" > ")
    is_first = not previous or not (
        previous.heading.startswith(clause.heading) or previous.text.strip("*_:： ") == heading
    )
    found = sentences_of(heading, above) if is_first and not heading.startswith("|") else []
    found = [each for each in found if _BINDING & _tones(each.words)]
    for comment in _COMMENT.findall(clause.text.partition("```")[2]):
        if verdict := _VERDICT.match(comment):
            found += sentences_of(f"{'never' if verdict[1] else 'always'}: {comment[verdict.end() :]}", [])
        elif _BINDING & _tones(words_of(comment)):
            found += sentences_of(comment, [])
    return found


def example_of(clause: Clause) -> tuple[list[Word], list[Word]]:
    """The code of the clause's example that its label or its comments call bad, and that called good."""
    bad: list[Word] = []
    good: list[Word] = []
    label, _, example = clause.text.partition("```")
    verdict = _VERDICT.match(label.strip("*_ \n") or clause.heading.rpartition(" > ")[2])
    current = [] if not verdict else bad if verdict[1] else good
    for line in example.splitlines():
        comment = _COMMENT.search(line)
        if comment and (verdict := _VERDICT.match(comment[1])):
            current = bad if verdict[1] else good
        code = line[: comment.start() if comment else None].replace("`", "")
        current += words_of(f"`{code}`,")
    return bad, good


def _tones(words: list[Word]) -> set[str]:
    """The 别 of 识别 and the "only" of "read-only" bind nobody, and nor does code."""
    neutral = neutral_words(words)
    found = phrases_of("tone").longest(words)
    return {
        each.meaning
        for each in found
        if each.meaning not in _BINDING or not (each.end - 1 in neutral or words[each.start].is_code)
    }


def lists_subjects(heading: str) -> bool:
    return any(word.text in CONJUNCTIONS for word in words_of(heading))


def places_in(words: list[Word]) -> list[Found[Place]]:
    return list(_places().longest(words))


@lru_cache(maxsize=256)
def places_of(heading: str) -> list[Place]:
    """The place that a heading such as "Controllers" is about. One that lists several subjects names none."""
    if lists_subjects(heading) or heading.startswith("|"):
        return []
    return [place.meaning for place in places_in(words_of(f"in {heading.lstrip('0123456789. ')}"))]


@cache
def _places() -> Phrases[Place]:
    return Phrases((place.named, place) for place in vocabulary().places)


def families_of_clauses(rule: Rule) -> list[set[str]]:
    """The languages that each clause may be about: those of its nearest section that names any."""
    below: dict[tuple[str, ...], Counter[str]] = defaultdict(Counter)
    trails = [tuple(clause.heading.split(" > ")) for clause in rule.clauses]
    for clause, trail in zip(rule.clauses, trails, strict=True):
        mentions = _mentions(clause.text.replace("```", " "))
        for depth in range(1, len(trail) + 1):
            below[trail[:depth]] += mentions
    of_file = _main(_mentions(" ".join([rule.description, *rule.globs, rule.prose.replace("```", " ")])))
    families = {}
    for trail in set(trails):
        named = (_main(_mentions(each, is_heading=True)) for each in reversed(trail[1:] or trail))
        around = (_main(below[trail[:depth]]) for depth in range(len(trail), 0, -1))
        nearest = next(filter(None, named), None)
        nearest = nearest or next(
            (each & of_file for each in around if each & of_file - {UNCHECKED}), of_file
        )
        families[trail] = nearest | (of_file & {UNCHECKED})
    return [families[trail] for trail in trails]


def families_in(text: str) -> set[str]:
    return _main(_mentions(text))


def families_of(builtin: Rule) -> set[str]:
    if builtin.pack and builtin.pack.startswith("vue"):
        return {"vue"}
    languages = named_languages(builtin)
    named = {"script" if each in SCRIPT_LANGUAGES or each == "vue" else each for each in languages}
    return named & vocabulary().languages.keys() - {"kotlin"}


def _mentions(text: str, is_heading: bool = False) -> Counter[str]:
    """In a sentence, "the front end" is as often whom a server answers."""
    named = (each.meaning for each in phrases_of("languages").longest(words_of(text)))
    return Counter(each.removesuffix("_heading") for each in named if is_heading or "_heading" not in each)


def _main(mentions: Counter[str]) -> set[str]:
    """A text on Vue that mentions its Java server once is not about Java, nor is one on Kotlin."""
    main = {family for family, count in mentions.items() if count * _MINOR > max(mentions.values())}
    if mentions.keys() & {"kotlin", UNCHECKED}:
        main.add(UNCHECKED)
    if "jvm" in main:
        main.add("java")
    if "kotlin" in main and mentions["kotlin"] > 2 * mentions["java"]:
        main.discard("java")
    if "script" in main and "react" not in main:
        main.add("vue")
    if main & {"vue", "react"}:
        main.add("script")
    return main - {"jvm", "kotlin", "react"}
