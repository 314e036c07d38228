"""The geometry of a bar chart: one bar a day, stacked by tool."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import date
from math import ceil, floor, log10
from typing import Literal

from msgspec import Struct

from redline.store.records import UsageTotal

Measure = Literal["cost", "tokens", "calls"]

_WIDTH, _HEIGHT = 1000, 260
_LEFT, _RIGHT, _TOP, _BOTTOM = 70, 980, 10, 236
_NAMED_TOOLS = 5
_OTHER_TOOLS = "other tools"
_STEPS = 4
_LABELLED_DAYS = 10
_BAR_SHARE_OF_A_DAY = 0.7


class Bar(Struct, frozen=True, kw_only=True):
    series: int
    title: str
    x: float
    y: float
    width: float
    height: float


class Tick(Struct, frozen=True):
    position: float
    label: str


class Chart(Struct, frozen=True, kw_only=True):
    series: list[str]
    bars: list[Bar]
    amounts: list[Tick]
    days: list[Tick]
    width: int = _WIDTH
    height: int = _HEIGHT
    left: int = _LEFT
    right: int = _RIGHT


def amount_of(total: UsageTotal, measure: Measure) -> float:
    amounts = {
        "cost": total.cost,
        "tokens": total.input_tokens + total.output_tokens,
        "calls": total.tool_calls + total.model_calls,
    }
    return amounts[measure]


def draw_chart(totals: Sequence[UsageTotal], days: Sequence[date], measure: Measure) -> Chart | None:
    """`totals` are by day and tool. None when they come to nothing."""
    by_tool: dict[str, float] = defaultdict(float)
    for total in totals:
        by_tool[total.group["tool"]] += amount_of(total, measure)
    ranked = sorted((tool for tool in by_tool if by_tool[tool]), key=lambda tool: -by_tool[tool])
    if not ranked:
        return None
    series = ranked[:_NAMED_TOOLS] + ([_OTHER_TOOLS] if len(ranked) > _NAMED_TOOLS else [])
    stacks: dict[str, list[float]] = defaultdict(lambda: [0.0] * len(series))
    for total in totals:
        if amount := amount_of(total, measure):
            stacks[total.group["day"]][min(ranked.index(total.group["tool"]), _NAMED_TOOLS)] += amount

    highest = max(map(sum, stacks.values()))
    step = max(_round_step(highest / _STEPS), 0 if measure == "cost" else 1)
    levels = [step * number for number in range(ceil(highest / step) + 1)]
    scale = (_BOTTOM - _TOP) / levels[-1]
    slot = (_RIGHT - _LEFT) / len(days)
    middles = {day.isoformat(): _LEFT + (number + 0.5) * slot for number, day in enumerate(days)}
    width = slot * _BAR_SHARE_OF_A_DAY
    bars = []
    for day, middle in middles.items():
        top = float(_BOTTOM)
        for number, amount in enumerate(stacks.get(day, ())):
            top -= amount * scale
            title = f"{day}, {series[number]}: {_written(amount)}"
            bars.append(
                Bar(
                    series=number,
                    title=title,
                    x=middle - width / 2,
                    y=top,
                    width=width,
                    height=amount * scale,
                )
            )
    labelled = days[:: -ceil(len(days) / _LABELLED_DAYS)]
    return Chart(
        series=series,
        bars=[bar for bar in bars if bar.height],
        amounts=[Tick(_BOTTOM - level * scale, _written(level)) for level in levels],
        days=[Tick(middles[day.isoformat()], f"{day:%b} {day.day}") for day in labelled],
    )


def _round_step(least: float) -> float:
    power = 10.0 ** floor(log10(least))
    return next(factor * power for factor in (1, 2, 5, 10, 20) if factor * power >= least)


def _written(amount: float) -> str:
    """Short, since a phone has little room beside the bars."""
    size, letter = next((each for each in ((1e9, "G"), (1e6, "M"), (1e3, "k")) if amount >= each[0]), (1, ""))
    return f"{amount / size:.6f}".rstrip("0").removesuffix(".") + letter
