"""A thread's lock that is held across an `await`."""

from collections.abc import Iterator

from redline.analysis.locks import Locks, made_by
from redline.checks.inspection import Inspection
from redline.findings import Hit
from redline.program import ir


def find(inspection: Inspection) -> Iterator[Hit]:
    for scope in inspection.scopes():
        reported = set()
        for pause in scope.nodes(ir.Operation):
            if pause.operator != "await" or scope.lambda_around(pause):
                continue
            for lock in inspection.index.shared(Locks).held_at(scope, pause) or ():
                if lock not in reported and inspection.fits("of_threads", made_by(scope, lock)):
                    reported.add(lock)
                    yield inspection.hit(scope, pause, lock=lock.name)
