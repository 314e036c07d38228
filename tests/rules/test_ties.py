"""Clauses of prose that are tied to built-in rules."""

from pathlib import Path

import pytest

from redline.rules.ties.switching import all_clauses

INJECTION, LOGGING, MAPPER = "no-field-injection", "log-with-slf4j", "no-mapper-in-controller"


@pytest.fixture
def clauses(team):
    def clauses_of(text, path=".cursorrules"):
        (rule,) = team({path: text}).values()
        return all_clauses(rule)

    return clauses_of


def tied(clauses):
    return {tie.rule for clause in clauses for tie in clause.ties if not tie.has_exception}


@pytest.mark.parametrize(
    ("rule", "text"),
    [
        (INJECTION, "禁止 @Autowired 字段注入"),
        (INJECTION, "## MUST NOT DO\n- Use field injection"),
        (INJECTION, "## 禁止事项（必须遵守）\n- 使用字段注入"),
        (INJECTION, "【强制】依赖统一使用构造器注入。"),
        (INJECTION, "使用构造函数注入而不是字段注入"),
        (INJECTION, "字段注入是禁止的"),
        (INJECTION, "字段注入：不推荐"),
        (INJECTION, "Prefer constructors over field injection."),
        (INJECTION, "Instead of field injection, take parameters."),
        (INJECTION, "Field injection is not allowed in this project."),
        (INJECTION, "**Field injection**: never use it."),
        (INJECTION, "Fields must not be `@Autowired`."),
        (INJECTION, "- ❌ Use `@Autowired` on fields"),
        (INJECTION, "**Never:**\n- Use `@Autowired` on fields"),
        (INJECTION, "## 禁止事项\n1、使用字段注入"),
        (INJECTION, "| Don't | Do |\n|---|---|\n| Field injection | Final members |"),
        (INJECTION, "| 场景 | 推荐 | 禁止 |\n|---|---|---|\n| 依赖 | final | 字段注入 |"),
        (INJECTION, "Avoid god classes, static state, and field injection."),
        (LOGGING, "Use SLF4J, never System.out"),
        (LOGGING, "日志要有上下文；不要用 System.out.println 打印"),
        (LOGGING, "Don’t call e.printStackTrace()."),
        (MAPPER, "Controller 不得直接调用 Mapper"),
        (MAPPER, "## Controllers\n- Never call a repository directly."),
        (MAPPER, "Repositories must never be called from controllers."),
        ("decimal-money", "金额字段严禁使用 double、float"),
        ("validated-request", "Never omit `@Valid`."),
        ("sql-write-without-where", "禁止没有 WHERE 条件的 UPDATE 语句"),
        ("sql-injection", "做好 SQL 注入防护"),
        ("secret-in-log", "敏感信息不得写入日志"),
        ("hardcoded-secret", "Passwords must never be hard-coded."),
        ("secret-in-log", "Keep tokens and passwords out of logs."),
        ("no-null-collection", "无结果时返回空集合"),
        ("xss", "Sanitize user inputs to prevent XSS attacks"),
        ("null-dereference", "Prevent NPEs."),
        ("xss", "注意 SQL 注入、XSS 等安全问题"),
        ("query-in-loop", "避免在循环中查询数据库"),
    ],
)
def test_a_demand_is_tied_however_it_is_worded(clauses, rule, text):
    assert rule in tied(clauses(text))


@pytest.mark.parametrize(
    "file", sorted(Path(__file__).parent.glob("clauses/*.txt")), ids=lambda file: file.stem
)
def test_whole_rule_files_are_tied_as_labelled(clauses, file):
    """The right rules follow ` @@ `. One of them must be tied, unless all are marked `?`."""
    lines = [line.partition(" @@ ") for line in file.read_text("utf-8").split("\n")]
    read = clauses("\n".join(text for text, _, _ in lines))
    wrong, missed = [], []
    for number, (text, _, label) in enumerate(lines, 1):
        found = tied(clause for clause in read if clause.line == number)
        if not found <= set(label.replace("?", "").split()):
            wrong.append((text, found))
        if not found and any(name[0] != "?" for name in label.split()):
            missed.append(text)
    assert (wrong, missed) == ([], [])


@pytest.mark.parametrize(
    ("rule", "demand", "other"),
    [
        # Common words count in a demand that says little else.
        ("query-in-loop", "避免逐行回表查询", "不要逐行向新同事解释报表查询"),
        (
            MAPPER,
            "不要在 `OrderController` 里用 `orderMapper`",
            "不要在 `OrderController` 里用 `ObjectMapper`",
        ),
        ("wrapped-response", "All handlers must return `Envelope<T>`.", "The job will return `Envelope<T>`."),
        # A fragment, a statement or a circumstance demands nothing.
        ("unsafe-deserialization", "## Rules\n- Insecure deserialization", "- Insecure deserialization"),
        ("hardcoded-secret", "密钥放在环境变量里", "缺省的密钥环境变量会覆盖默认值"),
        ("convert-with-mapstruct", "对象转换必须使用 MapStruct", "使用 MapStruct 时必须写测试"),
        ("no-http-in-component", "不要在组件里直接用 `axios`", "`axios` 拦截器里不要直接引用组件"),
        ("no-any", "Never use `any`.", "## Never\n- Any package from an unknown publisher"),
        # The second half of a contrast, and a label, speak for the rest.
        (
            "no-transaction-in-controller",
            "Open transactions in jobs, not in controllers.",
            "Open transactions.",
        ),
        ("log-placeholders", "日志：级别要合理；不要拼接字符串", "路径：层级要合理；不要拼接字符串"),
        ("no-var", "禁止 var。函数先声明，除了回调。", "禁止 var。旧模块除外。"),
    ],
)
def test_the_form_of_a_sentence_decides_whether_its_words_tie(clauses, rule, demand, other):
    assert rule in tied(clauses(demand))
    assert rule not in tied(clauses(other))


@pytest.mark.parametrize(
    ("text", "rule", "limit"),
    [
        ("类不超过 500 行，方法不超过 120 行", "short-method", 120),
        ("Keep methods under 20-30 lines.", "short-method", 30),
        ("- Methods: at most 20 lines\n- Service methods: at most 40 lines", "short-method", 40),
        ("| 指标 | 上限 |\n|---|---|\n| 方法参数个数 | 3 |", "few-parameters", 3),
        ("关联查询不超过五张表", "few-joins", 5),
        ("方法不超过五十行", "short-method", 50),
        ("方法不超过两百五十行", "short-method", 250),
        ("单行最长一百零五个字符", "max-line-length", 105),
        ("Keep methods under twenty-five lines.", "short-method", 25),
        ("Maximum line length: 140.", "max-line-length", 140),
    ],
)
def test_a_number_in_the_clause_is_the_limit_of_the_rule(load, text, rule, limit):
    (limited,) = (each for each in load({".cursorrules": text}).rules if each.id == rule)
    assert limited.options["max"] == limit
    assert f" {limit} " in limited.message
    assert f" {limit} " in limited.zh.message


@pytest.mark.parametrize(
    "text",
    [
        "Complex classes need Javadoc.",
        "Add Javadoc to every class when its purpose is unclear.",
        "核心类必须写类注释",
        "如果逻辑不直观，所有类都要写 Javadoc",
        "## 技术栈\n- 文档：Javadoc（类与方法）",
    ],
)
def test_javadoc_for_some_classes_is_not_demanded_of_all(load, text):
    assert "documented-class" not in load({".cursorrules": text}).on_demand


@pytest.mark.parametrize(
    "text",
    [
        "Use `@Autowired` on fields.",
        "统一使用 @Autowired 字段注入",
        "Field injection is fine.",
        "可以使用 @Autowired 字段注入",
        "不强制使用构造器注入",
        "We do not require constructor injection.",
        "Do not use constructor injection.",
        "Prefer field injection over constructor injection.",
        "Use constructor injection or field injection.",
        "构造器注入或字段注入均可",
        "No field injection, except in configuration classes.",
        "禁止字段注入（配置类除外）",
        "禁止字段注入。配置类例外。",
        "- No field injection\n  - unless a cycle forces it",
        "- No field injection.\n- Exception: legacy modules.",
        "- Use constructor injection.\n- Old modules may use field injection.",
        "Never use System.out in tests.",
        "Scripts may write to System.out.",
        "Use MapStruct or write the mappers yourself.",
        "Don't put logic in controllers or repositories, use services.",
        "Consider MapStruct for large objects.",
        "`MapStruct` - a generator of mappers",
        "## 测试规范\n- 禁止 System.out",
        "Do not use SLF4J.",
        "Never log with Log4j 1, because System.out is captured already.",
        "Controllers call mappers directly, with no service between.",
        "# Repository Guidelines\nNever call a queue from controllers.",
        "不要把 @Resource 改成构造器注入",
        "Do not flag System.out in scripts.",
        "## Never Do\n- Use constructor injection",
        "## Allowed\n- Field injection",
        "Do not use MapStruct; copy with BeanUtils.",
    ],
)
def test_a_permission_an_exception_or_the_opposite_switches_nothing_on(load, text):
    assert load({".cursorrules": text}).on_demand.isdisjoint(
        {INJECTION, LOGGING, MAPPER, "convert-with-mapstruct"}
    )


@pytest.mark.parametrize(
    ("text", "is_covered"),
    [
        ("禁止 @Autowired 字段注入", True),
        ("Use SLF4J, never System.out", True),
        ("Never use `System.out.println()`, because it bypasses log levels.", True),
        ("Use SLF4J, and log the order's id with every failure.", False),
        ("Never use System.out, because it is slow. Keep methods short.", False),
        ("Never use System.out because it is slow, and never block a request thread.", False),
        ("禁止 @Autowired 和 @Resource 字段注入", False),
        ("Use constructor injection.", False),
        ("# Vue\nNever use var.", True),
        ("# Vue and Java\nNever use var.", False),
        ("Prevent SQL injection.", False),
        ("Never use System.out in controllers.", False),
    ],
)
def test_the_model_is_spared_only_what_checks_cover_in_full(load, text, is_covered):
    rules = load({".cursorrules": text})
    assert rules.demands
    assert any(rule.is_prose for rule in rules.rules) is not is_covered


def test_a_clause_returns_to_the_model_when_its_check_is_off(load):
    rules = load({".cursorrules": "No System.out.", ".redline/config.toml": f'[severity]\n{LOGGING} = "off"'})
    assert [rule.id for rule in rules.rules if rule.is_prose] == ["cursorrules"]


@pytest.mark.parametrize(
    ("path", "text", "inside", "outside"),
    [
        ("api/AGENTS.md", "No System.out.", "api/A.java", "cli/A.java"),
        (".cursor/rules/a.mdc", "---\nglobs: api/**\n---\nNo System.out.", "api/A.java", "api/a.ts"),
        ("AGENTS.md", "## Services\n- No System.out.", "OrderService.java", "Main.java"),
        ("AGENTS.md", "Controller 中禁止使用 System.out", "OrderController.java", "Main.java"),
    ],
)
def test_a_rule_is_on_only_in_the_scope_of_its_clause(load, path, text, inside, outside):
    rules = load({path: text})
    assert LOGGING in [rule.id for rule in rules.for_file(inside, "")]
    assert LOGGING not in [rule.id for rule in rules.for_file(outside, "")]


@pytest.mark.parametrize("fields", ["description: For scripts", "alwaysApply: false"])
def test_a_rule_that_waits_switches_nothing_on_until_it_is_named(load, fields):
    files = {".cursor/rules/a.mdc": f"---\n{fields}\n---\nNo System.out."}
    assert not load(files).on_demand
    assert load(files, ["a"]).on_demand == {LOGGING}


def test_a_file_about_one_language_ties_no_rule_of_another(clauses):
    assert tied(clauses("# Java\nNever swallow exceptions.")) == {"java-swallowed-exception"}


AGENTS = """# 商城
## 开发约定
- 本地需要安装 JDK 17 和 Maven 3.9
- 不要直接推送到 master
- 始终使用中文回答
- 提交信息必须写明原因
- 提交前必须运行 `mvn verify`
- 注释必须使用中文
- 不要把密钥推送到仓库
- 不要直接推送到 master；订单状态只能前进
- 消息必须推送到延迟队列

## 模块
| 模块 | 说明 |
|---|---|
| shop-api | 对外接口 |
| shop-common | 工具类，不得依赖其他模块 |
"""


def test_what_is_not_about_code_is_set_aside_with_its_reason(clauses):
    assert [(clause.line, clause.set_aside_as) for clause in clauses(AGENTS, "AGENTS.md")] == [
        *[(3, "setup"), (4, "git"), (5, "assistant"), (6, "git"), (7, "setup")],
        *[(8, ""), (9, ""), (10, ""), (11, ""), (16, "inventory"), (17, "")],
    ]


@pytest.mark.parametrize(
    ("text", "subject"),
    [
        ("改动较大时先给出方案，等我确认后再动手", "assistant"),
        ("Plan first, then implement.", "assistant"),
        ("每个 PR 至少需要一人评审", "git"),
        ("Keep PRs small and focused.", "git"),
        ("包管理器统一使用 pnpm", "setup"),
        ("Run the tests after every change.", "setup"),
        ("需求不明确时先提问", "assistant"),
        ("Keep commit subjects under 50 characters.", "git"),
        ("Filter the keys before merging.", ""),
        ("推送到设备的消息必须去重", ""),
        ("订单提交信息要保存快照", ""),
        ("用户确认后才能扣款", ""),
        ("Ask the user to confirm before deleting.", ""),
        ("Rebase offsets after compaction.", ""),
        ("Don't put business logic in MCP tools.", ""),
        ("MCP 工具必须校验参数", ""),
        ("Use the MCP tools to read tickets.", "assistant"),
    ],
)
def test_a_rule_of_the_business_is_not_taken_for_one_of_the_workflow(clauses, text, subject):
    assert [clause.set_aside_as for clause in clauses(text)] == [subject]


def test_nothing_is_set_aside_from_a_rule_written_for_redline(clauses):
    assert not any(clause.set_aside_as for clause in clauses(AGENTS, ".redline/rules/a.md"))


def test_a_check_for_java_does_not_spare_the_model_a_clause_about_kotlin(load):
    for globs, is_tied in (("*.kt", False), ("*.java, *.kt", True)):
        rules = load({".cursor/rules/a.mdc": f"---\nglobs: {globs}\n---\nNo System.out."})
        assert (LOGGING in rules.on_demand) is is_tied
        assert [rule.id for rule in rules.rules if rule.is_prose] == ["a"]
