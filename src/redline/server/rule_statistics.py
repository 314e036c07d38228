"""Each rule's description, and its findings and feedback in the stored reviews."""

from collections import Counter, defaultdict
from datetime import datetime

import msgspec
from msgspec import Struct
from sqlalchemy import func, select

from redline.findings import RuleOutcome
from redline.server.feedback import VERDICTS, current_verdicts, feedback_rows
from redline.server.principal import Principal
from redline.server.reviews import visible_reviews
from redline.store.database import Store
from redline.store.server_tables import AppliedRuleRow, FindingRow, ReviewRow


class RuleRate(Struct, frozen=True, kw_only=True):
    rule: str
    reviews: int
    """All that were counted. It is the same for every rule, so that their rates can be compared."""
    reviews_hit: int
    findings: int
    """One that several reviews report counts once."""
    useful: int
    not_useful: int
    dismissed: int
    hit_rate: float
    dismissal_rate: float
    """The share of its findings that someone dismissed or rated not useful."""


class _RulesOfReport(Struct):
    rules: list[RuleOutcome] = []


class RuleStatistics:
    def __init__(self, store: Store) -> None:
        self._store = store

    def rates(
        self, principal: Principal, repository: str | None = None, since: datetime | None = None
    ) -> list[RuleRate]:
        """The rules with the most findings first."""
        with self._store.tenant(principal.tenant).session() as session:
            counted = visible_reviews(session, principal, repository)
            if since:
                counted &= ReviewRow.created >= since
            applied = select(AppliedRuleRow.rule).join(ReviewRow, ReviewRow.id == AppliedRuleRow.review)
            rules = set(session.scalars(applied.where(counted).distinct()))
            of_rule = (
                select(FindingRow.rule).join(ReviewRow, ReviewRow.id == FindingRow.review).where(counted)
            )
            hit = of_rule.add_columns(func.count(FindingRow.review.distinct())).group_by(FindingRow.rule)
            reviews_hit: dict[str, int] = dict(session.execute(hit).all())
            found = session.execute(of_rule.add_columns(ReviewRow.repository, FindingRow.id).distinct()).all()
            feedback = feedback_rows(session)
            # Counted last, so that a review that is stored meanwhile lifts no rate above the whole.
            reviews = session.scalar(select(func.count(ReviewRow.id)).where(counted)) or 0
        counts: dict[str, Counter[str]] = defaultdict(Counter)
        for rule, name, finding_id in found:
            verdicts = {each.verdict for each in current_verdicts(feedback.get((name, finding_id), ()))}
            counts[rule].update(["findings", *verdicts, *(["rejected"] if verdicts - {"useful"} else [])])
        rates = [
            RuleRate(
                rule=rule,
                reviews=reviews,
                reviews_hit=reviews_hit.get(rule, 0),
                findings=counts[rule]["findings"],
                **{verdict: counts[rule][verdict] for verdict in VERDICTS},
                hit_rate=reviews_hit.get(rule, 0) / (reviews or 1),
                dismissal_rate=counts[rule]["rejected"] / (counts[rule]["findings"] or 1),
            )
            for rule in rules | reviews_hit.keys()
        ]
        return sorted(rates, key=lambda rate: (-rate.findings, rate.rule))

    def description(
        self, principal: Principal, rule: str, repository: str | None = None
    ) -> RuleOutcome | None:
        """From the latest review in which it found something, which has its help; or else in which it ran."""
        query = select(ReviewRow.report).join(AppliedRuleRow, AppliedRuleRow.review == ReviewRow.id)
        query = query.where(AppliedRuleRow.rule == rule)
        query = query.order_by(AppliedRuleRow.findings == 0, ReviewRow.created.desc()).limit(1)
        with self._store.tenant(principal.tenant).session() as session:
            report = session.scalar(query.where(visible_reviews(session, principal, repository)))
        outcomes = msgspec.json.decode(report, type=_RulesOfReport).rules if report else []
        return next((outcome for outcome in outcomes if outcome.id == rule), None)
