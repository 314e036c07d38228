"""The arguments of programs and of functions that are passwords."""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from redline.secrets.knowledge import Command, call_cues, command_cues, places, regex
from redline.secrets.secret import Piece
from redline.secrets.source import Source

_QUOTED = r"""(?P<option>-\w|--[\w-]{1,40}+=)?(?P<quote>\\?["'])(?P<quoted>[^\n]{0,400}?)(?P=quote)(?!\w)"""
_IN_A_LINE = rf"""(?:[ \t]|\\\n)++(?:{_QUOTED}|(?P<bare>(?:[^\s"'`\\]|\\[^\snrt"'])++))"""
# As in `["redis-cli", "-a", "x"]`, `spawn("redis-cli", ["-a", "x"])` and the lists of YAML.
_IN_A_LIST = rf"""(?x)
    ["']? (?: [ ]?,\s{{0,80}}+\[? | \]?(?:\n[ ]{{0,80}}+args:[ ]?\[?)?(?:\n[ ]{{0,80}}+-[ ]|(?<=\[)) )
    (?: {_QUOTED} | (?P<bare>[^\s"',\]]++) )"""
_CALL_ARGUMENT = r"""(?x) \s{0,80}+
    (?: [brL]?"((?:[^"\\\n]|\\.){0,400}+)" (?:\.\w{1,20}+\(\))? | [br]?'((?:[^'\\\n]|\\.){0,400}+)'
      | (?:[^,()"'\n]|"[^"\n]{0,400}+"|\([^()\n]{0,200}+\)){1,200}+ ) \s{0,80}+ (?:,|(?=\)))"""
_MAX_CALL_ARGUMENTS = 6


class _Argument(NamedTuple):
    text: str
    """Without its quotes."""
    end: int


def passwords_of_commands(source: Source) -> Iterator[Piece]:
    for program, offsets in _mentions(source).items():
        read_up_to = 0
        for offset in sorted(offsets):
            end = offset + len(program)
            if offset < read_up_to or regex(r"[\w.-]").match(source.text[max(0, offset - 1) : offset]):
                continue
            arguments = _arguments(source.text, end + 4 * source.lowered.startswith(".exe", end))
            read_up_to = arguments[-1].end if arguments else end
            for command in _commands()[program]:
                yield from _passwords(command, arguments)


def passwords_of_calls(source: Source) -> Iterator[Piece]:
    """The last string of a call such as `login("ann", "x")`, unless it is the first argument."""
    for cue in sorted(call_cues().intersection(source.cues)):
        for offset in source.cues[cue]:
            position, last = offset + len(cue), None
            for number in range(_MAX_CALL_ARGUMENTS):
                argument = regex(_CALL_ARGUMENT).match(source.text, position)
                if argument is None:
                    break
                if argument.lastindex and number:
                    # The fourth argument of `mysqli(host, user, password, database)` is no password.
                    last = Piece(*argument.span(argument.lastindex)) if number < 3 or not last else last
                position = argument.end()
            yield from filter(None, [last])


def _mentions(source: Source) -> dict[str, list[int]]:
    offsets: dict[str, list[int]] = {}
    for cue in sorted(command_cues().keys() & source.cues.keys()):
        offsets.setdefault(command_cues()[cue], []).extend(source.cues[cue])
    return offsets


@cache
def _commands() -> dict[str, list[Command]]:
    commands: dict[str, list[Command]] = {}
    for command in places().command:
        for program in command.programs:
            commands.setdefault(program, []).append(command)
    return commands


def _arguments(text: str, position: int) -> list[_Argument]:
    pattern = regex(_IN_A_LINE if text.startswith(" ", position) else _IN_A_LIST)
    arguments = []
    while (found := pattern.match(text, position)) and found["bare"] not in ("|", "||", "&&", ";", ">", "<"):
        if found["bare"]:
            arguments.append(_Argument(found["bare"], found.end()))
        else:
            arguments.append(_Argument((found["option"] or "") + found["quoted"], found.end("quoted")))
        position = found.end()
    return arguments


def _passwords(command: Command, arguments: list[_Argument]) -> Iterator[Piece]:
    if command.after:
        first = next((number for number, each in enumerate(arguments) if each.text in command.after), None)
        arguments = [] if first is None else arguments[first + 1 :]
    values = []
    if command.position and len(arguments) >= abs(command.position):
        values.append(arguments[command.position - (command.position > 0)])
    attached = [option[:-1] for option in command.options if option.endswith("*")]
    seen = set()
    for number, argument in enumerate(arguments):
        option = next((option for option in attached if argument.text.startswith(option)), "")
        # In `sshpass -p x ssh -p 22`, the second belongs to another program.
        if (option or argument.text) in seen:
            continue
        if argument.text in command.options:
            values += [
                each
                for each in arguments[number + 1 : number + 2]
                if not regex(r"--?[a-zA-Z-]+$").match(each.text)
            ]
        elif option and argument.text != option:
            values.append(_Argument(argument.text.removeprefix(option).removeprefix("="), argument.end))
        else:
            continue
        seen.add(option or argument.text)
    for value in values:
        password = value.text.partition(command.user_ends_at)[2] if command.user_ends_at else value.text
        if password:
            yield Piece(value.end - len(password), value.end)
