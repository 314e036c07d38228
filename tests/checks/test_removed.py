"""Each case is a project in which `«old¦new»` marks the edits."""

import pytest

from tests.support.one_rule import review_of_marked

API = """@RestController @RequestMapping("/orders") %s class Api {
    Orders orders;
    %s
}"""
SERVICE = "class Orders {\n    %s\n}"
FORM = "class Form {\n    @NotBlank String name;\n}"
GUARD = '@PreAuthorize("a")'
DELETE = "@DeleteMapping void remove(Long id)"
WRITES = "{ mapper.insert(id); stock.updateById(id); }"
EXPRESS = "const express = require('express')\nconst app = express()\n"
FASTAPI = "from fastapi import APIRouter, Depends\nrouter = APIRouter()\n"
GIN = 'package a\nimport "github.com/gin-gonic/gin"\nfunc routes(r *gin.Engine) {\n%s\n}'
SECURITY = "class Security { void rules(Http http) { http%s; } }"


def api(members, marks="", service="void remove(Long id) { mapper.delete(id); }", **others):
    files = {f"{name}.java": text for name, text in others.items()}
    return {"Api.java": API % (marks, members), "Orders.java": SERVICE % service} | files


def service(members):
    return {"Orders.java": SERVICE % members}


AUTHORIZATION = [
    (api(f"«{GUARD}¦» {DELETE} {{}}"), "critical"),
    (api(f"«¦// »{GUARD}\n{DELETE} {{}}"), "critical"),
    (api(f"«{GUARD}¦» @DeleteMapping void «remove¦erase»() {{}}"), "critical"),
    (api(f"«{GUARD}¦@PermitAll» {DELETE} {{}}"), "warning"),
    (api(f"«{GUARD}¦» {DELETE} {{}}", '@PreAuthorize("isAuthenticated()")'), "critical"),
    (api(f"{DELETE} {{}} @PutMapping void edit() {{}}", f"«{GUARD}¦»"), "critical"),
    (api(f"{GUARD} {DELETE} {{ «users.checkUserDataScope(id);¦» orders.remove(id); }}"), "critical"),
    (api(f'«{GUARD}¦@Secured("a")» {DELETE} {{}}'), None),
    (api(f"«{GUARD} {DELETE} {{}}¦»"), None),
    (api(f"«{GUARD}¦» {DELETE} {{}}", f"«¦{GUARD}»"), None),
    (api(f"«{GUARD}¦» {DELETE} {{}}", GUARD), None),
    (api(f"«¦{GUARD}» {DELETE} {{}}", f"«{GUARD}¦»"), None),
    (api(f"«{GUARD}¦» {DELETE} {{ orders.remove(id); }}", "", f"«¦{GUARD}» void remove(Long id) {{}}"), None),
    (
        api(
            f"«{GUARD}¦» {DELETE} {{ if (id > 0) orders.remove(id); }}",
            service=f"«¦{GUARD}» void remove(Long id) {{}}",
        ),
        "critical",
    ),
    (
        api(
            f"{DELETE} {{ «checkOwner(id)¦prepare(id)»; orders.remove(id); }}"
            "«¦ void prepare(Long id) { checkOwner(id); }»"
        ),
        None,
    ),
    (
        api(
            f"«{GUARD}¦» {DELETE} {{}}",
            Gate="«¦class Gate implements HandlerInterceptor { boolean preHandle() { return isAdmin(); } }»",
        ),
        None,
    ),
    (
        api(
            f"«{GUARD}¦» {DELETE} {{}}",
            Audit="@Aspect class Audit { void after() {\n«¦log.info(getLoginUser());»\n} }",
        ),
        "critical",
    ),
    (
        api(
            f"{DELETE} {{ orders.remove(id); }}",
            service="void remove(Long id) { Order order = mapper.find(id);\n"
            "«if (!order.getUserId().equals(getLoginUserId())) throw new Failure();¦»\nmapper.delete(id); }",
        ),
        "critical",
    ),
    (
        service(
            "void remove(Long id, Long userId) { Order order = mapper.«find(id)¦findOwn(id, userId)»;\n"
            "«if (order.getUserId() != userId) throw new Failure();¦»\nmapper.delete(order); }"
        ),
        None,
    ),
    (service('«@DataScope(deptAlias = "d")¦» List<Order> all(Order o) { return m.all(o); }'), "critical"),
    (service("«@DataPermission(enable = false)¦» List<Order> all() { return m.all(); }"), None),
    ({"S.java": SECURITY % ".anyRequest().«authenticated¦permitAll»()"}, "critical"),
    ({"S.java": SECURITY % '.antMatchers("/admin/**").«hasRole("A")¦permitAll()»'}, "critical"),
    ({"S.java": SECURITY % '«¦.antMatchers("/**").permitAll()».anyRequest().authenticated()'}, "critical"),
    ({"S.java": SECURITY % '«¦.antMatchers("/css/**").permitAll()».anyRequest().authenticated()'}, None),
    (
        api(
            f"{DELETE} {{}}", S=SECURITY % '«¦.antMatchers("/orders/**").permitAll()».anyRequest().denyAll()'
        ),
        "warning",
    ),
    (service("Object all(Long userId) { return m.list(q()«.eq(O::getUserId, userId)¦»); }"), "critical"),
    (service("Object all(Query q) { return m.list(q()«.eq(O::getUserId, q.getUserId())¦»); }"), None),
    (
        service("void all() { e.create()«.andMemberIdEqualTo(currentMember.getId())¦»; m.all(e); }"),
        "critical",
    ),
    ({"a.py": "def all(request): return Note.objects.«filter(owner=request.user)¦all()»"}, "critical"),
    ({"a.ts": "const one = (id, userId) => db.note.findFirst({ where: { id«, userId¦» } })"}, "critical"),
    (service("void drop(Long userId, Long id) { «validateOrder(userId, id);¦» m.delete(id); }"), "warning"),
    (service("void edit(Long id) { «validateRoleForUpdate(id);¦» mapper.update(id); }"), None),
    (api(f'@PreAuthorize("«hasRole(A)¦isAuthenticated()»") {DELETE} {{}}'), "critical"),
    (api(f'@PreAuthorize("«hasRole(A)¦permitAll()»") {DELETE} {{}}'), "critical"),
    (api(f'@PreAuthorize("«isAuthenticated()¦hasRole(A)»") {DELETE} {{}}'), None),
    (api(f'@PreAuthorize("«hasRole(A)¦hasRole(B)»") {DELETE} {{}}'), None),
    ({"a.py": FASTAPI + "def edit(user=Depends(get_current_«superuser¦user»)): save()"}, "critical"),
    ({"a.py": "def f(user_id): «db.run(delete(Note).where(Note.user_id == user_id)); ¦»db.flush()"}, None),
    ({"S.java": "«@EnableMethodSecurity¦» class S {}"}, "critical"),
    ({"S.java": "«@EnableGlobalMethodSecurity¦@EnableMethodSecurity» class S {}"}, None),
    ({"S.java": "class S { void add(R all) { «all.addInterceptor(loginInterceptor);¦» } }"}, "critical"),
    ({"a.js": EXPRESS + "app.delete('/a', «requireAuth, ¦»remove)"}, "critical"),
    ({"a.js": EXPRESS + "«app.use(requireAuth)¦»\napp.delete('/a', remove)"}, "critical"),
    ({"a.js": EXPRESS + "«¦app.use(requireAuth)»\napp.delete('/a', «requireAuth, ¦»remove)"}, None),
    ({"a.js": EXPRESS + "«app.delete('/a', requireAuth, remove)¦»\napp.get('/b', list)"}, None),
    ({"a.js": EXPRESS + "«app.use('/auth', authRouter)¦»\napp.get('/b', list)"}, None),
    (
        {
            "a.js": EXPRESS + "app.put('/a', (req, res) => {\n"
            "«if (req.user.role !== 'admin') return res.status(403).end()¦»\nsave(req.body) })"
        },
        "critical",
    ),
    ({"a.ts": "class A { «@UseGuards(Jwt)¦» @Get() all() { return 1 } }"}, "critical"),
    ({"a.py": FASTAPI + '@router.put("/a")\ndef edit(«user=Depends(require_admin)¦»): save()'}, "critical"),
    ({"a.py": "from fastapi import *\nr = APIRouter(«dependencies=[Depends(verify_token)]¦»)"}, "critical"),
    ({"a.py": "«@login_required\n¦»def edit(request): save()"}, "critical"),
    (
        {
            "a.py": FASTAPI + '@router.put("/a")\ndef edit(item, current_user):\n'
            "«    if item.owner_id != current_user.id:\n        raise HTTPException(400)\n¦»    save(item)"
        },
        "critical",
    ),
    ({"a.go": GIN % '«r.Use(middleware.JWTAuth())¦»\nr.GET("/a", list)'}, "critical"),
    ({"a.go": GIN % 'r.GET("/a", «RequireAdmin(list)¦list»)'}, "critical"),
    ({"a.go": GIN % 'g := r.Group("/a"«, AuthRequired()¦»)\ng.GET("/b", list)'}, "critical"),
]
VALIDATION = [
    (api("@PostMapping void add(«@Valid¦» Form form) {}", Form=FORM), "warning"),
    (api("@PostMapping void add(«@Valid¦@Validated» Form form) {}", Form=FORM), None),
    (api("@PostMapping void add(«@Valid¦» Form form) {}", Form="class Form { String name; }"), None),
    (api("@PostMapping void add(«@Valid Form form¦») {}", Form=FORM), None),
    (api("@GetMapping void get(@Min(1) int page) {}", "«@Validated¦»"), "warning"),
    (api("@PostMapping void add(@Valid Form form) {}", "«@Validated¦»", Form=FORM), None),
    ({"F.java": "class F {\n«@NotNull\n@Min(1)\n¦»Integer count; }"}, "warning"),
    ({"F.java": "class F {\n«@NotNull¦@NotBlank» String name; }"}, None),
    ({"F.java": "class F {\n«@NotNull String name;¦» }"}, None),
    ({"F.java": "class F {\n«@Schema(required = true) @NotNull¦@Schema» String name; }"}, None),
    (service("void edit(Long id) { «validateExists(id);¦» mapper.update(id); }"), "warning"),
    (
        service("void edit(Long id) { Row row = «validateExists¦m.selectById»(id); m.put(row, id); }"),
        "warning",
    ),
    (service("void edit(Long id) { «checkForUpdates(id);¦» mapper.update(id); }"), None),
    (service("void edit(«Long id¦») { «validateExists(id);¦» mapper.update(); }"), None),
    (service('void edit(Long id) { «if (id == null) return R.fail("no");¦» mapper.update(id); }'), "warning"),
    (
        service("void edit(Long id) { «if (id == null) throw new E();¦if (id != null)» mapper.update(id); }"),
        None,
    ),
    (
        service(
            "void all(Long id) { «¦validateExists(id);» edit(id); }\n"
            "void edit(Long id) { «validateExists(id);¦» mapper.update(id); }"
        ),
        None,
    ),
    (
        service(
            "void all(Long id) { «¦validateExists(id);» edit(id); }\nvoid other(Long id) { edit(id); }\n"
            "void edit(Long id) { «validateExists(id);¦» mapper.update(id); }"
        ),
        "warning",
    ),
    ({"a.ts": "function f() {\n«const valid = form.validate()\nif (!valid) return¦»\nsave() }"}, "warning"),
    ({"a.py": "class Item(BaseModel):\n    count: int = Field(«gt=0¦»)"}, "warning"),
    ({"a.go": 'package a\ntype F struct {\nName string `json:"name"« binding:"required"¦»`\n}'}, "warning"),
    (
        {
            "a.go": "package a\nfunc pay(n int) error {\n"
            '«if n < 0 { return errors.New("n") }¦»\nreturn charge(n) }'
        },
        "warning",
    ),
    (
        {
            "a.go": "package a\nfunc pay(n int) error {\nerr := f(n)\n"
            "«if err != nil { return ErrBad }¦»\nreturn err }"
        },
        None,
    ),
    (
        {
            "a.vue": "<script setup>\nconst submit = async () => {\n"
            "«await formRef.value.validate()¦»\nawait save(form) }\n</script>"
        },
        "warning",
    ),
]
TRANSACTION = [
    (service(f"«@Transactional¦» public void place(Long id) {WRITES}"), "warning"),
    (
        service("«@Transactional¦» public void all(L ids) { for (Long id : ids) m.insert(id); }"),
        "warning",
    ),
    (service(f"«@Transactional¦» private void place(Long id) {WRITES}"), None),
    (service(f"«@Transactional¦@DSTransactional» public void place(Long id) {WRITES}"), None),
    ({"A.java": f"«¦@Transactional» class A {{ «@Transactional¦» void place(Long id) {WRITES} }}"}, None),
    (
        service(
            f"@Transactional void all(Long id) {{ put(id); }}\n«@Transactional¦» void put(Long id) {WRITES}"
        ),
        None,
    ),
    (
        {
            "a.py": "def place(a, b):\n"
            "«    with transaction.atomic():\n        a.save(); b.save()¦    a.save(); b.save()»"
        },
        "warning",
    ),
]
LOCK = [
    (service("int n; void add() { «synchronized (this) { n++; }¦n++;» }"), "warning"),
    (service("int n; «synchronized¦» void add() { «n++;¦lock.lock(); n++; lock.unlock();» }"), None),
    (service("int n; synchronized void all() { add(); } «synchronized¦» void add() { n++; }"), None),
    ({"a.go": "package a\nfunc (s *S) add() {\n«s.mu.Lock()\ndefer s.mu.Unlock()\n¦»s.n++\n}"}, "warning"),
    ({"a.py": "def add(self):\n«    with self._lock:\n        self.n += 1¦    self.n += 1»"}, "warning"),
]
AWAIT = [
    ({"a.ts": "async function f() { «await ¦»api.save(); done() }"}, "warning"),
    ({"a.ts": "async function f() { const user = «await ¦»api.get(); show(user.name) }"}, "warning"),
    ({"a.ts": "async function f() { const user = «await ¦»api.get(); show(«user¦await user») }"}, None),
    ({"a.ts": "async function f() { «await¦void» api.save(); done() }"}, None),
    ({"a.ts": "async function f() { «await api.save()¦api.save().catch(log)»; done() }"}, None),
    ({"a.ts": "«async ¦»function g() {}\nasync function f() { «await ¦»g(); done() }"}, None),
    ({"a.py": "async def f(db):\n    «await ¦»db.commit()"}, "warning"),
]
CASES = {
    "authorization": AUTHORIZATION,
    "validation": VALIDATION,
    "transaction": TRANSACTION,
    "lock": LOCK,
    "await": AWAIT,
}


@pytest.mark.parametrize(
    ("what", "files", "severity"), [(what, *case) for what, cases in CASES.items() for case in cases]
)
def test_what_a_change_takes_away(what, files, severity):
    findings = review_of_marked(f"removed-{what}", files)

    assert [each.severity for each in findings] == ([severity] if severity else []), files


def test_the_finding_shows_the_removed_line():
    (finding,) = review_of_marked("removed-authorization", api(f"«{GUARD}\n    ¦»{DELETE} {{}}"))

    assert (finding.line, finding.removed_line, finding.code.strip()) == (3, 3, GUARD)
    assert "`DELETE /orders`" in finding.message


def test_a_lost_await_that_another_rule_sees_is_one_finding(repo, redline):
    code = "async def send(): ...\nasync def ship():\n    await send()\n"
    repo.commit({"a.py": code})
    repo.write({"a.py": code.replace("await ", "")})

    assert redline("review", "--format", "json").found == [("python-unawaited-coroutine", "a.py", 3)]
