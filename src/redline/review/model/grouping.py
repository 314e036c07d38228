"""Sharing out passages among questions, so that what calls each other stays together."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby, pairwise

from redline.review.model.passages import Passage
from redline.review.model.rendering import heading_tokens
from redline.review.model.sizes import bare_tokens
from redline.review.model.sources import Sources
from redline.review.model.words import is_distinctive, names_of

# A name that more passages declare says nothing about which one is meant.
_MAX_NAMESAKES = 3
_SHARE_OF_A_SMALL_FILE = 0.4
_OPEN_GROUPS = 8


class _Cluster:
    def __init__(self, passage: Passage, size: int, is_about_tests: bool) -> None:
        self.passages = [passage]
        self.paths = {passage.path}
        self.size = size + heading_tokens(passage.path)
        self.is_about_tests = is_about_tests

    def takes(self, other: "_Cluster", room: int) -> bool:
        size = self.size + other.size - sum(map(heading_tokens, self.paths & other.paths))
        if other is self or size > room or self.is_about_tests != other.is_about_tests:
            return False
        self.passages += other.passages
        self.paths |= other.paths
        self.size = size
        return True


def grouped(
    passages: Sequence[Passage], size: Callable[[Passage], int], room: int, sources: Sources
) -> list[list[Passage]]:
    """Groups of at most `room` tokens, each in the order of `passages`. Tests have groups of their own."""
    clusters = {
        passage: _Cluster(passage, size(passage), sources.is_test(passage.path)) for passage in passages
    }
    files = [list(each) for _, each in groupby(passages, lambda passage: passage.path)]
    is_small = [sum(map(size, file)) <= room * _SHARE_OF_A_SMALL_FILE for file in files]
    pairs = [pair for file, small in zip(files, is_small, strict=True) if small for pair in pairwise(file)]
    pairs += _references(passages)
    pairs += [pair for file in files for pair in pairwise(file)]
    for first, second in pairs:
        taken = clusters[second]
        if clusters[first].takes(taken, room):
            clusters |= dict.fromkeys(taken.passages, clusters[first])
    groups: list[_Cluster] = []
    for cluster in dict.fromkeys(clusters.values()):
        if not any(group.takes(cluster, room) for group in groups[-_OPEN_GROUPS:]):
            groups.append(cluster)
    order = {passage: rank for rank, passage in enumerate(passages)}
    return [sorted(group.passages, key=order.__getitem__) for group in groups]


def regrouped(
    passages: Sequence[Passage],
    earlier: Sequence[Sequence[str]],
    size: Callable[[Passage], int],
    room: int,
    sources: Sources,
) -> list[list[Passage]]:
    """As `grouped`, but the groups of an `earlier` run stay, so that an edit does not move every boundary."""
    free = {passage.key: passage for passage in passages}
    groups = []
    for keys in earlier:
        if all(key in free for key in keys) and bare_tokens([free[key] for key in keys]) <= room:
            groups.append([free.pop(key) for key in keys])
    rest = list(free.values())
    # A function that is edited for the first time joins its file, whose question may have shown it.
    hosts = (group for group in groups if len(rest) == 1 and any(each.path == rest[0].path for each in group))
    if host := next((group for group in hosts if bare_tokens([*group, *rest]) <= room), None):
        host += rest
    elif rest:
        groups += [rest] if groups and bare_tokens(rest) <= room else grouped(rest, size, room, sources)
    order = {passage: rank for rank, passage in enumerate(passages)}
    ordered = (sorted(group, key=order.__getitem__) for group in groups)
    return sorted(ordered, key=lambda group: order[group[0]])


def _references(passages: Sequence[Passage]) -> list[tuple[Passage, Passage]]:
    """Pairs in which one names what the other declares, the closest ties first."""
    declaring: dict[str, list[Passage]] = {}
    for passage in passages:
        for name in dict.fromkeys(_declared(passage)):
            declaring.setdefault(name, []).append(passage)
    relevance: Counter[tuple[Passage, Passage]] = Counter()
    for passage in passages:
        edited = names_of(row.text for row in passage.focus)
        around = passage.rows if passage.is_part else passage.block.rows
        for name in sorted(names_of(row.text for row in around) & declaring.keys()):
            others = declaring[name]
            for other in others if len(others) <= _MAX_NAMESAKES else ():
                if other is not passage and (is_distinctive(name) or len(others) == 1):
                    relevance[passage, other] += (2 if name in edited else 1) * (1 + other.block.is_function)
    return [pair for pair, _ in relevance.most_common()]


def _declared(passage: Passage) -> Iterator[str]:
    for line in (passage.block.heading_line, *(row.line for row in passage.focus)):
        yield from passage.listing.declared_at(line)
