"""A rule's `options` as the parameters of its `match`, `where` and `message`."""

import re
from collections.abc import Iterator
from typing import Any

from redline.errors import did_you_mean

_REFERENCE = re.compile(r"\$\{options\.([\w-]+)\}")


def filled(template: Any, options: dict[str, Any]) -> Any:
    """A value that is just `${options.x}` becomes that option. Inside a text it becomes `word|word`.

    Raises ValueError for an option that is not there.
    """

    def option(reference: re.Match[str]) -> Any:
        if reference[1] not in options:
            raise ValueError(
                f"`{reference[0]}` is not among the `options`.{did_you_mean(reference[1], options)}"
            )
        return options[reference[1]]

    if isinstance(template, dict):
        return {key: filled(part, options) for key, part in template.items()}
    if isinstance(template, list):
        return [filled(part, options) for part in template]
    if not isinstance(template, str):
        return template
    if whole := _REFERENCE.fullmatch(template):
        return option(whole)
    return _REFERENCE.sub(lambda found: "|".join(dict.fromkeys(_words(option(found)))), template)


def _words(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _words(part)
    else:
        yield from map(re.escape, str(value).split())
