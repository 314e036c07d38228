"""Half-written code is followed as far as it goes, or its file says why not."""

import random
import re

import pytest

from tests.data_flow.programs import run, stored_programs

PROGRAMS = list(stored_programs().values())


def damaged(text, chance):
    lines, tokens = text.split("\n"), re.findall(r"\w+|\s+|.", text)
    words = [position for position, token in enumerate(tokens) if token[0].isalpha()] or [0]
    match chance.randrange(5):
        case 0:
            return text[: chance.randrange(len(text) + 1)]
        case 1:
            return "\n".join(chance.sample(lines, len(lines)))
        case 2:
            return "".join(token for token in tokens if chance.random() > 0.03)
        case 3:
            # Calls lose their arguments, which operations must not count on.
            return re.sub(r"\([^()]*\)", lambda call: "()" if chance.random() < 0.3 else call[0], text)
    # Swapped names still parse, and make recursion and calls of the wrong things.
    for position in chance.choices(words, k=len(words) // 6):
        tokens[position : position + 1] = tokens[chance.choice(words) :][:1]
    return "".join(tokens)


@pytest.mark.parametrize("seed", range(8))
def test_damaged_source_gives_hits_on_real_lines(seed):
    chance = random.Random(seed)
    for program in chance.sample(PROGRAMS, 20):
        files = {path: damaged(text, chance) for path, text in program.items()}
        hits, analysed = run(files)
        assert analysed.failures.keys() <= files.keys()
        for place in (place for each in hits.values() for hit in each for place in (hit, *hit.evidence)):
            assert 1 <= place.line <= files[place.path].count("\n") + 1
