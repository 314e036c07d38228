"""An aspect that clears a parameter before a mapper splices it in, and a project's own validator."""

from tests.data_flow.test_reviews import edited

FILES = {
    "Row.java": """
class Row { private Map<String, Object> params;
  public Map<String, Object> getParams() {
    if (params == null) { params = new HashMap<>(); } return params; }
  public void setParams(Map<String, Object> params) { this.params = params; } }
""",
    "Member.java": "class Member extends Row { private String name; String getName() { return name; } }",
    "Scoped.java": '@interface Scoped { String alias() default ""; }',
    "ScopeAspect.java": """
@Aspect @Component class ScopeAspect {
  public static final String KEY = "scope";
  @Before("@annotation(scoped)")
  public void before(JoinPoint point, Scoped scoped) { clear(point); restrict(point, scoped); }
  private void clear(JoinPoint point) {
    Object first = point.getArgs()[0];
    if (Values.isSet(first) && first instanceof Row) { ((Row) first).getParams().put(KEY, ""); }
  }
  void restrict(JoinPoint point, Scoped scoped) {
    Account account = Accounts.current();
    if (account != null && !account.isAdmin()) {
      StringBuilder sql = new StringBuilder();
      for (Role role : account.getRoles())
        sql.append(String.format(" or %s.team = %d", scoped.alias(), role.getId()));
      Object first = point.getArgs()[0];
      if (sql.length() > 0 && first instanceof Row)
        ((Row) first).getParams().put(KEY, " and (" + sql.substring(4) + ")");
    }
  }
}
""",
    "Values.java": """
class Values { public static String ORDER = "[a-zA-Z0-9_\\\\ \\\\,\\\\.]+";
  static boolean isNull(Object value) { return value == null; }
  static boolean isSet(Object value) { return !isNull(value); }
  static boolean isOrder(String value) { return value.matches(ORDER); }
  static String order(String value) {
    if (StringUtils.isNotEmpty(value) && !isOrder(value)) throw new IllegalArgumentException();
    return value;
  }
}
""",
    "Members.java": "interface Members { List<Member> find(Member member); }",
    "StoredMembers.java": """
@Service class StoredMembers implements Members { @Autowired MemberMapper mapper;
  @Override
  @Scoped(alias = "m")
  public List<Member> find(Member member) { return mapper.find(member); }
}
""",
    "MemberMapper.java": "interface MemberMapper { List<Member> find(Member member); }",
    "MemberMapper.xml": """<mapper namespace="MemberMapper">
<select id="find">select * from member m where name = #{name} ${params.scope}</select>
</mapper>
""",
    "Api.java": """
@RestController class Api { @Autowired Members members;
  @GetMapping("/members") List<Member> list(Member member, String by) {
    PageHelper.orderBy(Values.order(by));
    return members.find(member);
  }
}
""",
}
INJECTIONS = ("sql-injection", "mybatis-string-substitution")


def injections(report):
    return [
        (each["severity"], each["path"]) for each in report.json["findings"] if each["rule"] in INJECTIONS
    ]


def test_what_an_aspect_clears_or_a_validator_checks_is_safe(repo, redline):
    repo.commit(FILES)
    assert injections(redline("scan", "--format", "json")) == []


def test_removing_the_annotation_opens_the_flow(repo, redline):
    repo.commit(FILES)
    repo.write(edited(FILES, "StoredMembers.java", '  @Scoped(alias = "m")\n', ""))
    assert injections(redline("review", "--format", "json")) == [("critical", "StoredMembers.java")]


def test_a_new_endpoint_behind_the_aspect_is_safe(repo, redline):
    repo.commit(FILES)
    added = '  @GetMapping("/export") void export(Member member) { members.find(member); }\n  @GetMapping'
    repo.write(edited(FILES, "Api.java", "  @GetMapping", added))
    assert injections(redline("review", "--format", "json")) == []


def test_a_static_method_that_nothing_calls_is_not_critical(repo, redline):
    helper = 'class Sh { static void run(HttpServletRequest r) { new ProcessBuilder(r.getHeader("c")); } }'
    repo.commit({"Sh.java": helper})
    assert [each["severity"] for each in redline("scan", "--format", "json").json["findings"]] == ["warning"]
    repo.commit({"Page.java": "class Page { void get(HttpServletRequest r) { Sh.run(r); } }"})
    assert [each["severity"] for each in redline("scan", "--format", "json").json["findings"]] == ["critical"]


def test_what_an_administrator_may_choose_is_a_warning_and_a_plain_checksum_an_info(repo, redline):
    members = (
        '@GetMapping("/a") void a(String u) throws Exception { new URL(u).openStream(); }',
        '@PreAuthorize("hasRole(1)") @GetMapping("/b") void b(String u) { new URL(u).openStream(); }',
        "String store(String password) { return DigestUtils.md5Hex(password); }",
        "String shorten(String text) { return DigestUtils.md5Hex(text); }",
    )
    repo.commit({"Api.java": "@RestController class Api {\n" + "\n".join(members) + "}"})
    findings = redline("scan", "--format", "json").json["findings"]
    grades = {each["line"]: each["severity"] for each in findings if each["rule"] in ("ssrf", "weak-hash")}
    assert grades == {2: "critical", 3: "warning", 4: "warning", 5: "info"}
