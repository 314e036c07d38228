"""Counts which character follows which in ordinary code, for telling it from random text.

python -m benchmarks.character_pairs CHECKOUT... > src/redline/secrets/pairs.txt
"""

import math
import re
import sys
from collections import Counter
from itertools import pairwise, product
from pathlib import Path

from benchmarks.masking import texts_of

CHARACTERS = [chr(code) for code in range(ord("!"), ord("~") + 1)]
LONGEST_LINE = 200
# Hashes, keys and encoded data would teach the table that they are ordinary.
GENERATED = re.compile(r"(?:[A-Za-z]+\d+){3}|[A-Za-z\d+/]{40}")
# Names are often written in pinyin, which the checkouts hardly have.
INITIALS = "b p m f d t n l g k h j q x zh ch sh r z c s y w"
FINALS = "a e i u ai ei ao ou an en ang eng ong ia ie iu ian iang in ing ua uo ui uan un"
PINYIN_SHARE = 0.03


def count_pairs(checkouts: list[Path]) -> Counter[tuple[str, str]]:
    counts: Counter[tuple[str, str]] = Counter()
    for checkout in checkouts:
        words = {
            word
            for text in texts_of(checkout).values()
            for line in text.split("\n")
            if len(line) <= LONGEST_LINE
            for word in re.findall(r"[!-~]{2,}", line)
        }
        for word in words:
            if not GENERATED.search(word):
                counts.update(pairwise(word))
                # Words in capitals also stand within mixed names, but too seldom to be learned there.
                if word.isalpha():
                    counts.update(pairwise(word.upper()))
    syllables = ["".join(parts) for parts in product(INITIALS.split(), FINALS.split())]
    pinyin = Counter(
        pair for first, second in product(syllables, repeat=2) for pair in pairwise(first + second[0])
    )
    weight = PINYIN_SHARE * counts.total() / pinyin.total()
    counts.update({pair: round(count * weight) for pair, count in pinyin.items()})
    return counts


def main() -> None:
    counts = count_pairs([Path(argument) for argument in sys.argv[1:]])
    print("# Written by benchmarks/character_pairs.py. Rows and columns are the characters from ! to ~.")
    print("# Each hexadecimal digit is the surprise, in bits, when the column's character follows the row's.")
    for first in CHARACTERS:
        row = [counts[first, second] + 0.5 for second in CHARACTERS]
        print("".join(f"{min(15, round(math.log2(sum(row) / count))):x}" for count in row))


if __name__ == "__main__":
    main()
