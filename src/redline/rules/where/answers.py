"""Three-valued logic. None is "unknown", and a rule matches only on True."""

from collections.abc import Iterable

Answer = bool | None


def negated(answer: Answer) -> Answer:
    return None if answer is None else not answer


def any_of(answers: Iterable[Answer]) -> Answer:
    result: Answer = False
    for answer in answers:
        if answer:
            return True
        result = None if answer is None else result
    return result


def all_of(answers: Iterable[Answer]) -> Answer:
    return negated(any_of(map(negated, answers)))


def agreed(answers: Iterable[Answer]) -> Answer:
    """The answer that all give, such as the overloads that a call may mean."""
    distinct = set(answers)
    return distinct.pop() if len(distinct) == 1 else None
