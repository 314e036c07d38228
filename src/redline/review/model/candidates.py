"""What awaits a verdict: a model's claims, leads that it agreed with, and matches of `confirm` rules."""

from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from redline.cache import digest
from redline.findings import Citation, Evidence, Finding, Severity
from redline.i18n import tr
from redline.review.model.answers import Verdict
from redline.review.model.leads.placing import PlacedLead
from redline.review.model.listing import Place
from redline.review.model.sources import Sources
from redline.review.model.system_prompt import Demand
from redline.review.stages import Prepared
from redline.rules.rule import Clause, Rule
from redline.secrets import mask


class Candidate(Struct, frozen=True, eq=False):
    finding: Finding
    demand: Demand
    place: Place
    """Where it is reported."""
    site: Place | None = None
    """Where the fault shows, when the change causes it from elsewhere."""

    @property
    def places(self) -> list[Place]:
        return [self.place, self.site] if self.site else [self.place]


def claimed(
    prepared: Prepared,
    demand: Demand,
    place: Place,
    severity: Severity,
    message: str,
    site: Place | None = None,
) -> Candidate:
    """It is advisory until it is verified."""
    rule, clause, row = demand.rule, demand.clause, place.row
    # A deleted file has no line but its old ones.
    line = row.line if place.listing.lines else row.number
    finding = Finding(
        rule=rule.id,
        severity=_severity(prepared, demand, place.path, severity),
        category=rule.category,
        source="model",
        path=place.path,
        line=line,
        end_line=line,
        message=message or demand.text,
        cwe=rule.cwe,
        evidence=(Evidence(site.path, site.row.line, tr("the fault shows here")),) if site else (),
        clause=Citation(mask(_quoted(rule, clause)), rule.path, clause.line) if clause else None,
        removed_line=row.old_line,
        subject=digest(demand.text)[:8] if clause and rule.has_several_clauses else "",
        advisory=True,
    )
    return Candidate(finding, demand, place, site)


def _quoted(rule: Rule, clause: Clause) -> str:
    """A team's words are quoted as they stand. A built-in rule's prose is in the review's language."""
    return rule.prose if rule.is_builtin and rule.prose == rule.zh.help else clause.text


def of_lead(prepared: Prepared, lead: PlacedLead, demand: Demand, reason: str) -> Candidate:
    site = next((place for place in lead.evidence if place.row.mark != "-"), None)
    return claimed(prepared, demand, lead.place, "warning", reason or lead.question, site)


def matched(sources: Sources) -> Iterator[Candidate | Finding]:
    """A match in a file that no model may read stays a finding, which nobody can judge."""
    rules = {rule.id: rule for rule in sources.prepared.rules.rules}
    for match in sources.prepared.unconfirmed:
        rule = rules[match.rule]
        place = sources.place(match.path, match.line, match.removed_line)
        demand = Demand(rule.id, rule, mask(rule.prose.strip() or rule.description))
        yield Candidate(match, demand, place) if place else match


def judged(prepared: Prepared, candidate: Candidate, verdict: Verdict, counts: bool) -> Candidate:
    """A valid one as the verifier leaves it. A match keeps its rule's words and severity."""
    finding = replace(candidate.finding, advisory=not counts)
    if finding.source == "model":
        severity = _severity(prepared, candidate.demand, finding.path, verdict.severity or finding.severity)
        finding = replace(finding, severity=severity, message=verdict.message or finding.message)
    return replace(candidate, finding=finding)


def _severity(prepared: Prepared, demand: Demand, path: str, by_model: Severity) -> Severity:
    """The settings' if they have one. A model weighs only the general concerns."""
    own = (
        by_model if demand.is_general else (demand.clause and demand.clause.severity) or demand.rule.severity
    )
    return prepared.rules.severity_set_for(demand.rule.id, path) or own
