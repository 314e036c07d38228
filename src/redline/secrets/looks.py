"""What a value looks like by itself, wherever it stands."""

from functools import lru_cache
from typing import Literal

from redline.secrets.knowledge import regex
from redline.secrets.randomness import PROBABLY, SURELY, evidence, is_random, is_word

Look = Literal["random", "hex", "uuid", "strong", "irregular", "numbered"]
"""`strong` is `Tr0ub4dor&3`, `irregular` is not quite surely random, and `numbered` is `hunter2`."""

WORD = r"(?:[\w+/-]|%2[BF]|\\/)++(?:=|%3D){0,2}+"
"""The characters of base64, also as a URL or JSON escapes them."""

_MAX_LOOKED_AT = 400
_UUID = r"(?i)(?:[a-z\d]+[_-])*?[\da-fx]{8}(?:-[\da-fx]{4}){3}-[\da-fx]{12}"
_HEX = r"""(?x)
    (?:[A-Za-z\d]{1,14}+[_-]){0,9} (?:0x|wx)? (?P<digits>[\da-f]{12,}+|[\dA-F]{12,}+)
    (?:[_-][A-Za-z]{1,12}\d?)?"""
_TERM = r"""(?ix)
    (?: sha3?|md|aes|des|utf|mb|base|int|float|char|[rhep]s|pkcs|oauth|ipv|tls|ssl|sm|http|ed|argon|pbkdf|rfc
      | iso|gbk?|rsa|secp|jdk|jre|java|python|win|cp|crc|ec|poly|chacha|gpt|amd|arm|x86_|radix|vue )
    -? \d+ (?:[rk]1|id)?
  | (?<![a-z\d]) [vxhpsib]\d{1,3}(?:enc|dec)? (?![a-z\d])
  | (?<![a-z\d]) \d+(?:\.\d+)? (?:[smhdkgb]|ms|px|[kmg]i?b|r?em|min|sec|bits?|days?) (?![a-z\d])
  | (?-i:V\d) | log4j | slf4j | neo4j | i18n | k8s | e2e | 2fa | auth0"""
# What programs write with letters, digits and signs.
_NOTATION = r"""(?x)
    [\w.+-]+ @ [A-Za-z\d-]+ (?:\.[A-Za-z\d-]+)* \.(?:[a-z]{2,6}|COM|ORG|NET|LOCAL)  # an e-mail address
  | [\w.@/-]* @ (?:[v^~]?\d+\.[\w.-]+|v\d{1,2}|latest|main|master|next)            # a package's version
  | (?:[A-Z][a-z]+){2,}[A-Z]*@\d                                                   # a task's version
  | [\w.-]+@\d+(?:\.\d+){3} | [\da-f]{0,4}(?::[\da-f]{0,4}){3,}(?:%\w+)?           # a host
  | [\w.$]+@[\da-f]{7,8} | [\w.]+\$\d{1,2}                                         # Java's objects, classes
  | (?:[A-Z]{2}|(?i:issue|pull|bug))\#\d+ | \(?(?:GHSA|CWE|CVE)-[\w-]+\)?          # an issue
  | \w{7,}\.\.\w{7,} | .*\#L\d+(?:-L\d+)?                                          # commits, lines
  | \#[\da-fA-F]{3,8} | (?=.*[.,-]|.*\d[hvHV]) [MmLlHhVvCcSsQqTtAaZz\d.,-]+        # a colour, a drawing
  | [\d:.T+-]+Z? | [yYMdDHhmsSTZXE'\[\]\d:./_+-]+                                  # a time, or its format
  | (?:[^%]{0,3}%[-\d.$]*[A-Za-z]){2,}[^%]{0,3} | \w{0,2}(?:%[\dA-F]{2}){4}.*      # a format, escaped text
  | [$%]?_*[A-Z]{2,}(?:_[A-Z]{2,}\d?)+_*%?                                         # a variable
  | [\w-]+\.(?:png|jpe?g|gif|svg|html|js|css|woff2?)
  | (?:iVBORw0KGgo|R0lGOD|/9j/4|UklGR|PHN2Zy|d09G).*                               # an image or a font
  | (?:MIIBIjANBg|MIGfMA0GCS|MFkwEwYH|AAAAB3Nza|AAAAC3Nza).*                       # a public key
  | (?:\$2[aby]\$|ENC[(\[]).*                                                      # a hash, a ciphertext"""
# Marks of data, markup, escapes, queries and scripts, which a generated value hardly has by chance.
_STRUCTURE = r"""(?x)
    ["']\s*[:,]\s*["'\d] | \\":\\" | \[masked | base64, | @[\da-f]{40} | \#[\da-f]{6}\b
  | \w/> | </\w+> | />< | &\#x?[\da-f]{3}
  | (?:%[\dA-Fa-f]{2}.{0,12}){3} | %3[CEce].*%3[Ee] | \\[nt]\\[nt]
  | [?&](?:[a-z_]{5,}|key|id|sig|code)= | \?\w=\w&\w=
  | \$\{(?:[A-Z_]{4}|\w+\#\#) | &&.*&&"""
_REGULAR_EXPRESSION = r"""(?x)
    a-[zf] | A-[ZF] | [01]-9 | \\[dwsSW.] | \\[ux][\dA-Fa-f{]{2}
  | \(\?[:=!iP<] | \.[*+] | \{\d+,?\d*\} | ^\^ | \$$"""
# Where the signs that passwords have mean something else.
_SYNTAX = r"""(?x)
    (?:%[\dA-F]{2}.*){2} | %[sd]\b | %~ | &\w+= | &\#?\w+; | && | [!=]=
  | ^[$@\#*&!][A-Za-z_][\w.]*$ | ^[*.]+[\w.]+$ | \*\*"""
_FILE = r"(?i).*\.(?:[a-z]{2,4}|java|class|properties|woff2|mp[34]|p12)"
_ENGLISH = r"[A-Z]?[a-z]{3,}|[A-Z]{4,}"


def look_of(value: str) -> Look | None:
    """None for words, numbers, code and whatever else is nobody's password."""
    return _look_of(value[:_MAX_LOOKED_AT]) if len(value) >= 6 else None


def is_wordy(value: str) -> bool:
    """Several words and small numbers, such as `IDENTIFIER_1` or `sk-abc12345-very-long`."""
    parts = regex(r"[_.:/ -]+").split(value) if len(value) <= 120 else []
    return len(parts) > 1 and all(map(_is_plain_part, parts))


def is_term(value: str) -> bool:
    """Whether its digits all belong to terms such as `SHA256`."""
    rest = regex(_TERM).sub("", value)
    return rest != value and not regex(r"\d").search(rest)


@lru_cache(maxsize=4096)
def is_directory(name: str) -> bool:
    """Whether a part between slashes is a word of a path, rather than a part of base64."""
    if name.isalpha():
        return len(name) >= 3 and (name.islower() or name.istitle()) and is_word(name)
    return regex(r"v\d").fullmatch(name) is not None or (len(name) >= 6 and is_wordy(name))


@lru_cache(maxsize=16384)
def _look_of(value: str) -> Look | None:
    if value.isdigit() or not value.isascii():
        return None
    if value.isalpha():
        return _randomness(value)
    if not regex(r"\d|\w[@$!]\w").search(value) and evidence(value) < PROBABLY:
        return None
    if not regex(r"[\w+/=.~%\\-]+").fullmatch(value):
        return _with_signs(value)
    if len(value) >= 36 and regex(_UUID).fullmatch(value):
        return "uuid"
    if found := regex(_HEX).fullmatch(value):
        digits = found["digits"]
        if not digits.isdigit() and not is_random(value[: found.start("digits")], PROBABLY):
            return "hex" if len(digits) >= 16 and len(set(digits)) > 5 and "2345678" not in digits else None
    if not regex(WORD).fullmatch(value):
        look = _with_signs(value) or ("numbered" if _is_numbered(value) else None)
    else:
        look = _randomness(value) if _is_one_token(value) else None
        look = look or ("numbered" if _is_numbered(value) else None)
    return None if look and regex(_NOTATION).fullmatch(value) else look


def _is_one_token(value: str) -> bool:
    """Not a path, and not words or numbers that are joined by dashes."""
    if value.isalnum():
        return True
    segments = value.strip("/").split("/")
    directories = sum(map(is_directory, segments)) if len(segments) > 1 else 0
    if directories and (
        directories > 1 + len(value) // 100 or is_directory(segments[0]) or is_directory(segments[-1])
    ):
        return False
    parts = [part for part in regex(r"[A-Za-z\d]+").findall(value) if not part.isdigit()]
    odd = "".join(part for part in parts if not (len(part) > 2 and _is_plain_part(part)))
    if "/" in value and regex(r"[a-z\d/-]+/[\da-f]{12,}|[a-z/-]+").fullmatch(value):
        return False
    return len(odd) >= 10 or (len(odd) >= 6 and len(value) < 14)


def _is_plain_part(part: str) -> bool:
    found = regex(r"([A-Za-z]*)(\d*)").fullmatch(part)
    if found is None:
        return is_term(part) and not is_random(part, PROBABLY)
    letters, number = found.groups()
    is_small = len(number) <= 4 or number in "01234567890" * 2 or len(set(number)) == 1
    is_spelled = regex(r"[A-Z]+|[a-z]*(?:[A-Z][a-z]{2,})*|").fullmatch(letters) is not None
    return (
        is_small
        and is_spelled
        and (len(letters) <= 3 or is_word(letters) or letters.lower() in "abcdefghijklmnop")
    )


def _randomness(value: str) -> Look | None:
    if not is_random(value, PROBABLY) or (
        not value.isalpha() and is_term(value) and not is_random(value, 2 * SURELY)
    ):
        return None
    return "random" if len(value) >= 12 and is_random(value) else "irregular"


def _is_numbered(value: str) -> bool:
    if (
        len(value) > 40
        or not regex(r"\d").search(value)
        or not regex(r"[\w.+~-]*[A-Za-z][\w.+~-]*").fullmatch(value)
    ):
        return False
    rest = regex(_TERM).sub("", value)
    if value.isalnum():
        return regex(r"\d").search(rest) is not None and not regex(r"[\da-f]{7,8}").fullmatch(value)
    is_dated = regex(r"\d[.-]\d+[.-]\d|\d\.\d").search(rest) or regex(_FILE).fullmatch(value)
    return regex(r"\d{3}|[A-Za-z]\d[a-z]").search(rest) is not None and not is_dated


def _with_signs(value: str) -> Look | None:
    if "://" in value or " " in value:
        return None
    look = _generated_with_signs(value)
    if (
        look != "random"
        and regex(r"[\w!@#$%^&*.+?~=-]{6,64}").fullmatch(value)
        and not regex(_SYNTAX).search(value)
    ):
        lower, upper, digit, sign = (
            regex(kind).search(value) for kind in ("[a-z]", "[A-Z]", r"\d", "[!@#$%^&*]")
        )
        if lower and upper and digit and sign and len(value) >= 8:
            look = "strong"
        elif not look and (lower or upper) and sign and (digit or regex(r"\w[@$!]\w").search(value)):
            look = "numbered"
    return None if look and regex(_NOTATION).fullmatch(value) else look


def _generated_with_signs(value: str) -> Look | None:
    """Code and patterns put signs together oddly too, so the letters and digits have to be random as well."""
    plain = regex(r"[^A-Za-z\d]").sub("", value)
    if (
        len(plain) < max(5, len(value) * 0.4)
        or plain.isdigit()
        or evidence(plain) < PROBABLY
        or len(set(value)) < min(len(value) * 0.55, 24)
    ):
        return None
    in_words = sum(len(word) for word in regex(_ENGLISH).findall(value) if len(word) > 3 and is_word(word))
    is_pattern = len(regex(_REGULAR_EXPRESSION).findall(value)) > 1 + len(value) // 40
    if in_words > len(value) * 0.3 or is_pattern or regex(_STRUCTURE).search(value):
        return None
    look = _randomness(value)
    return "irregular" if look and evidence(plain) < max(SURELY, len(plain)) else look
