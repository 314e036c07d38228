"""Standards that are only prose, held by the installed command with no model."""

import shutil
from pathlib import Path

EXAMPLE = Path(__file__).parents[2] / "examples/skills/team-standards"

SHOP = {
    "src/OrderMapper.java": "interface OrderMapper { Order selectById(long id); void insert(Order o); }\n",
    "src/StockMapper.java": "interface StockMapper { void updateStock(long id); }\n",
    "src/Order.java": "class Order {\n    double totalPrice;\n}\n",
    "src/OrderController.java": """@RestController
class OrderController {
    @Resource private OrderMapper orders;

    Order get(long id) { return orders.selectById(id); }
}
""",
    "src/OrderService.java": """import java.time.LocalDateTime;

@Service
public class OrderService {
    @Resource private OrderMapper orderMapper;
    @Resource private StockMapper stockMapper;

    public void place(Order order, long id) {
        orderMapper.insert(order);
        stockMapper.updateStock(id);
    }

    LocalDateTime deadline() { return LocalDateTime.now().plusDays(1); }

    void notifyShop(Runnable sender) {
        try {
            sender.run();
        } catch (IllegalStateException e) {
            log.error("failed: " + e.getMessage());
        }
    }
}
""",
    "db/migration/V2__note.sql": "ALTER TABLE orders ADD COLUMN note VARCHAR(200) NOT NULL;\n",
}


def test_the_example_skill_finds_its_violations(repo, redline):
    shutil.copytree(EXAMPLE, repo.root / "src/main/resources/skills/team-standards")
    repo.commit()
    repo.write(SHOP)
    assert redline("review", "--format", "json").json["findings"] == []

    findings = redline("review", "--skill", "team-standards", "--no-model", "--format", "json").json[
        "findings"
    ]

    assert {
        (each["rule"], each["severity"], Path(each["clause"]["path"]).name, each["clause"]["line"])
        for each in findings
    } == {
        ("no-mapper-in-controller", "critical", "SKILL.md", 10),
        ("transactional-writes", "critical", "SKILL.md", 11),
        ("decimal-money", "critical", "SKILL.md", 12),
        ("log-caught-exception", "critical", "SKILL.md", 13),
        ("injected-clock", "warning", "SKILL.md", 19),
        ("new-column-default", "warning", "migrations.md", 3),
    }


def test_a_finding_quotes_its_clause_and_keeps_its_id_when_that_is_reworded(repo, redline):
    found = []
    for path, text in [
        (".redline/rules/team.md", "## 规范\n- 【强制】禁止 @Autowired 字段注入\n"),
        (".redline/rules/team.md", "Never put `@Autowired` on fields.\n"),
    ]:
        repo.write({path: text, "A.java": "class A {}\n"})
        repo.commit()
        repo.write({"A.java": "class A {\n    @Autowired B b;\n}\n"})
        report = redline("review", "--format", "json").json
        assert report["status"] == "complete"
        found += report["findings"]

    assert [(each["severity"], each["clause"]["text"]) for each in found] == [
        ("critical", "【强制】禁止 @Autowired 字段注入"),
        ("warning", "Never put `@Autowired` on fields."),
    ]
    assert found[0]["id"] == found[1]["id"]


def test_a_lenient_clause_does_not_lower_a_rule_that_is_on_anyway(repo, redline):
    repo.write({"AGENTS.md": "## Optional\n- Do not leave a `debugger` statement.\n"})
    repo.commit()
    repo.write({"a.js": "debugger;\n"})
    (found,) = redline("review", "--format", "json").json["findings"]
    assert (found["severity"], found["clause"]["line"]) == ("warning", 2)


def test_list_and_doctor_tell_what_becomes_of_each_clause(repo, redline):
    clauses = [
        "No System.out.",
        "Use constructor injection.",
        "使用 MapStruct，遗留模块除外",
        "Never force push.",
    ]
    repo.write({"AGENTS.md": "".join(f"- {clause}\n" for clause in clauses)})

    (guide,) = [each for each in redline("rules", "list", "--format", "json").json if each["id"] == "AGENTS"]

    assert [
        (each["enforced_by"], each["checks"], each["suggested"], each["set_aside_as"])
        for each in guide["prose_clauses"]
    ] == [
        ("check", ["log-with-slf4j"], {}, ""),
        ("check and model", ["no-field-injection"], {}, ""),
        ("model", [], {"convert-with-mapstruct": "spring-team"}, ""),
        ("nothing", [], {}, "git"),
    ]
    assert "set aside: git workflow" in redline("rules", "list").stdout
    doctor = redline("doctor").stdout
    assert "1 enforced exactly" in doctor and "The pack `spring-team` would help" in doctor


def test_a_clause_about_new_code_holds_in_a_review_and_not_in_a_scan(repo, redline):
    repo.write({"AGENTS.md": "- 新增类必须写类注释\n", "Old.java": "public class Old {}\n"})
    repo.commit()
    repo.write({"New.java": "public class New {}\n"})

    def found(*command):
        findings = redline(*command, "--no-model", "--format", "json").json["findings"]
        return [(each["rule"], each["path"]) for each in findings]

    assert found("scan", ".") == []
    assert found("review") == [("documented-class", "New.java")]
