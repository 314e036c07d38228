"""What a question tells before the code: the author's words, failing tests, and what its rules need."""

from collections.abc import Callable, Sequence

from msgspec import Struct

from redline.llm.tokens import estimate_tokens
from redline.review.model.context.for_rules import file_names, is_about_files
from redline.review.model.listing import Listing
from redline.review.model.rendering import clipped, escape_control_tokens, prompt
from redline.review.model.sources import Sources
from redline.review.model.system_prompt import Demand, SystemPrompt
from redline.text import some_of

_MAX_OTHER_FILES = 12


class Preface(Struct, frozen=True):
    author: str
    facts: str


class Prefaces:
    """Each part has a fixed room, so that what stands in it does not move the code's."""

    def __init__(self, sources: Sources, limit: int, applies: Callable[[Demand, str], bool]) -> None:
        self._sources = sources
        self._applies = applies
        self._limit = limit
        prepared = sources.prepared
        self._author_room = min(limit // 50 + 20, 600)
        self._rules_room = min(limit // 16, 400)
        self._description = sources.mask(prepared.change.description.strip())
        self._context = clipped("\n".join(map(sources.mask, prepared.context)), limit // 8)

    def room(self, system_prompt: SystemPrompt) -> int:
        return self._author_room + estimate_tokens(self._context) + self._kept_for(system_prompt) + 12

    def of(
        self,
        system_prompt: SystemPrompt,
        listings: Sequence[Listing],
        author_room: int,
        spare: int,
        is_whole: bool,
    ) -> Preface:
        """`spare` is what the code has left of its room. `is_whole` says that it is all of the change."""
        text = clipped(self._description, min(author_room, self._author_room))
        if len(text) < len(self._description):
            text = f"{text.rpartition(' ')[0] or text} ..."
        facts = self._scopes(system_prompt, listings)
        if is_whole:
            facts.append(self._other_files(listings))
        if any(not demand.is_general and is_about_files(demand.text) for demand in system_prompt.demands):
            facts += file_names(listings, self._sources)
        room = min(self._rules_room, self._kept_for(system_prompt) + spare)
        kept = [self._context]
        for fact in facts:
            if (tokens := estimate_tokens(fact) + 1) <= room:
                kept.append(fact)
                room -= tokens
        author = prompt("author", text=text) if text else ""
        return Preface(escape_control_tokens(author), escape_control_tokens("\n".join(filter(None, kept))))

    def _kept_for(self, system_prompt: SystemPrompt) -> int:
        """Nothing where long rules leave little for the code, since each further question repeats them."""
        has_rules = any(not demand.is_general for demand in system_prompt.demands)
        return self._rules_room // 2 if has_rules and not system_prompt.is_large_for(self._limit) else 0

    def _scopes(self, system_prompt: SystemPrompt, listings: Sequence[Listing]) -> list[str]:
        scopes = []
        for demand in {
            demand.rule.id: demand for demand in system_prompt.demands if not demand.is_general
        }.values():
            names = [listing.name for listing in listings if self._applies(demand, listing.path)]
            if len(names) < len(listings):
                scopes.append(
                    prompt("scope", rule=demand.rule.id, paths=self._sources.mask(some_of(names, 8)))
                )
        return scopes

    def _other_files(self, listings: Sequence[Listing]) -> str:
        shown = {listing.path for listing in listings}
        others = [
            f"{file.path} ({file.status}{f' from {file.old_path}' if file.status == 'renamed' else ''})"
            for file in self._sources.prepared.change.files
            if file.path not in shown
            and file.status in ("deleted", "renamed")
            and self._sources.is_readable(file.path)
        ]
        paths = clipped(self._sources.mask(some_of(others, _MAX_OTHER_FILES)), self._rules_room // 2)
        return prompt("other_files", paths=paths) if others else ""
