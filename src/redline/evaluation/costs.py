"""What a result took, remembered beside the answers so that a resumed run still knows."""

from pathlib import Path

import msgspec
from msgspec import Struct

from redline.cache import Cache


class Cost(Struct, frozen=True):
    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    money: float = 0.0
    seconds: float = 0.0

    def __add__(self, other: "Cost") -> "Cost":
        return Cost(
            self.calls + other.calls,
            self.input_tokens + other.input_tokens,
            self.output_tokens + other.output_tokens,
            round(self.money + other.money, 9),
            round(self.seconds + other.seconds, 3),
        )


class _Entry(Struct, frozen=True):
    cost: Cost
    is_finished: bool


class CostStore:
    def __init__(self, directory: Path | None) -> None:
        self._cache = Cache(directory, "evaluation-costs-1")

    def add(self, key: str, spent: Cost, is_finished: bool) -> Cost:
        """The whole cost of a step, of which this run paid `spent` and took the rest from the cache."""
        stored = self._cache.get(key)
        earlier = msgspec.json.decode(stored, type=_Entry) if stored else _Entry(Cost(), is_finished=True)
        if not spent.calls:
            return earlier.cost
        whole = spent if earlier.is_finished else earlier.cost + spent
        self._cache.put(key, msgspec.json.encode(_Entry(whole, is_finished)))
        return whole
