"""Small systems with two ends, and what the API contract rules say of a change to one."""

from functools import cache
from textwrap import dedent

from redline.git.snapshot import Snapshot
from redline.git.sources import compare, whole_files
from tests.support.reviews import session_of

JAVA = "server/src/main/java/shop/"
CONTROLLER = JAVA + "OrderController.java"
ORDER = JAVA + "OrderVO.java"

SPRING = {
    CONTROLLER: """\
        package shop;
        @RestController
        @RequestMapping("/api/orders")
        public class OrderController {
            @GetMapping
            public List<OrderVO> list() { return orders.list(); }
            @GetMapping("/page")
            public Result<PageOf<OrderVO>> page(@RequestParam(defaultValue = "1") int number) { return null; }
            @GetMapping("/{id}")
            public OrderVO detail(@PathVariable Long id) { return orders.detail(id); }
            @PostMapping
            public void create(@Valid @RequestBody NewOrder order) { orders.create(order); }
        }
        """,
    ORDER: """\
        package shop;
        @Data
        public class OrderVO {
            private Long id;
            private String orderSn;
            private BigDecimal total;
            private String note;
        }
        """,
    JAVA + "NewOrder.java": """\
        package shop;
        @Data
        public class NewOrder {
            @NotNull private Long productId;
            private String address;
        }
        """,
    JAVA + "Result.java": "package shop;\npublic record Result<T>(int code, String message, T data) {}\n",
    JAVA + "PageOf.java": "package shop;\npublic record PageOf<T>(long total, List<T> list) {}\n",
}


def snapshot(files):
    return Snapshot.of({path: dedent(text) for path, text in files.items() if text is not None})


def edited(files, path, old, new):
    assert old in files[path]
    return files | {path: files[path].replace(old, new)}


@cache
def _rules():
    rules = session_of(whole_files(Snapshot.of({}), title="rules")).prepared.rules.rules
    return tuple(rule for rule in rules if rule.check == "api-contract")


def report_on(change):
    return session_of(change, extra_rules=_rules(), only_extra_rules=True).report()


def _findings(change):
    report = report_on(change)
    assert report.status == "complete", report.coverage
    return report.findings


def review(before, after):
    return _findings(compare(snapshot(before), snapshot(after), title="change"))


def review_edit(files, path, old, new):
    return review(files, edited(files, path, old, new))


def scan(files):
    return _findings(whole_files(snapshot(files), title="scan"))


def places(findings):
    return [(finding.rule, finding.severity, finding.path, finding.line) for finding in findings]


def line_with(text, word):
    return next(number for number, line in enumerate(text.split("\n"), 1) if word in line)
