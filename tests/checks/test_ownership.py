import pytest

from tests.support.one_rule import review_of, review_of_marked, scan

FASTAPI = "from fastapi import APIRouter, Depends\nrouter = APIRouter()\n"
EXPRESS = "import express from 'express'\nimport { User } from './user'\nconst app = express()\n"
SCHEMA = "export const User = mongoose.model('User', new Schema({ name: String, isAdmin: Boolean }))"
CHECKED = """@router.{0}("/{{id}}")
def {0}(id: int, session, current_user=Depends(get_current_user)):
    item = session.get(Item, id)
    if item.owner_id != current_user.id:
        raise HTTPException(403)
"""


@pytest.mark.parametrize(
    ("dependency", "body", "count"),
    [
        ("get_current_user", "session.delete(session.get(Item, id))", 1),
        ("get_current_superuser", "session.delete(session.get(Item, id))", 0),
        ("get_current_user", "session.delete(session.get(Tag, id))", 0),
        ("get_current_user", "remove(session.get(Item, id), current_user)", 0),
    ],
)
def test_an_endpoint_without_the_check_of_its_siblings(dependency, body, count):
    last = f'@router.delete("/{{id}}")\ndef delete(id: int, session, current_user=Depends({dependency})):\n'
    text = FASTAPI + CHECKED.format("get") + CHECKED.format("put") + f"{last}    {body}"

    assert len(scan("missing-ownership-check", {"api.py": text})) == count


@pytest.mark.parametrize(
    ("path", "body", "count"),
    [
        ("a.py", "Note.objects.count(), Note.objects.filter(owner=request.user)", 1),
        ("a.py", "Tag.objects.count(), Note.objects.filter(owner=request.user)", 0),
        ("a.py", "Note.objects.filter(shared=True).count(), Note.objects.filter(owner=request.user)", 0),
        ("a.py", "Note.objects.count() if admin else Note.objects.filter(owner=request.user).count()", 0),
        ("a.ts", "[prisma.note.count(), prisma.note.findMany({ where: { userId: req.user.id } })]", 1),
        ("a.ts", "[Note.countDocuments(), Note.find({ user: req.user.id })]", 1),
        ("a.ts", "[Note.countDocuments(filter), Note.find({ user: req.user.id })]", 0),
        ("A.java", "page(noteRepository.count(), noteRepository.findByUserId(getLoginUserId()))", 1),
    ],
)
def test_a_total_of_all_rows(path, body, count):
    frames = {"py": "def f(request):\n    return %s", "ts": "function f(req) { return %s }"}
    text = frames.get(path[2:], "class A { Object f() { return %s; } }") % body

    assert len(scan("missing-owner-filter", {path: text})) == count


def spring(marks="", field="BigDecimal balance;", saving="mapper.updateById(member);"):
    return {
        "Member.java": f'@TableName("m") class Member {{ String name; {field} }}',
        "Members.java": f"class Members {{ void edit(Member member) {{ {saving} }} }}",
        "Api.java": f'@RestController class Api {{ Members members; {marks} @PutMapping("/profile")\n'
        "void edit(@RequestBody Member form) { members.edit(form); } }",
    }


def fastapi(fields):
    models = f"class Form(BaseModel):\n    {fields}\nclass User(Base):\n    is_superuser: bool\n"
    handler = "def add(form: Form, db):\n    user = User(**form.dict())\n    db.add(user)"
    return {"api.py": f'{FASTAPI}{models}@router.post("/signup")\n{handler}'}


def express(statement):
    return {"user.js": SCHEMA, "api.js": f"{EXPRESS}app.put('/me', async (req, res) => {{ {statement} }})"}


GO = """package a
import "github.com/gin-gonic/gin"
type User struct {
    Role string `json:"%s"`
}
func register(c *gin.Context) {
    var user User
    c.ShouldBindJSON(&user)
    db.Create(&user)
}
func routes(r *gin.Engine) { r.POST("/register", register) }"""


@pytest.mark.parametrize(
    ("files", "count"),
    [
        (spring(), 1),
        (spring(saving="Row row = new Row(); BeanUtils.copyProperties(member, row); mapper.insert(row);"), 1),
        (spring(marks="@PreAuthorize(\"hasRole('ADMIN')\")"), 0),
        (spring(field="@JsonIgnore BigDecimal balance;"), 0),
        (spring(saving="member.setBalance(null); mapper.updateById(member);"), 0),
        (spring(saving="mapper.updateName(member.getName());"), 0),
        (fastapi("is_superuser: bool = False"), 1),
        (fastapi("name: str"), 0),
        (express("await User.findByIdAndUpdate(req.user.id, req.body)"), 1),
        (express("const user = new User(req.body); await user.save()"), 1),
        (express("await User.create({ ...req.body, isAdmin: false })"), 0),
        (express("await User.create({ name: req.body.name })"), 0),
        ({"a.go": GO % "role"}, 1),
        ({"a.go": GO % "-"}, 0),
    ],
)
def test_a_body_that_is_saved_whole(files, count):
    assert len(scan("mass-assignment", files)) == count


@pytest.mark.parametrize(
    ("path", "member", "count"),
    [
        ("web/admin/New.java", '@DeleteMapping("/coupons") void remove() {}', 1),
        ("web/admin/New.java", '@PostMapping("/pay/callback") void paid() {}', 0),
        ("web/admin/New.java", '@PermitAll @GetMapping("/coupons") void all() {}', 0),
        ("web/app/New.java", '@DeleteMapping("/coupons") void remove() {}', 0),
    ],
)
def test_a_new_controller_without_a_guard(path, member, count):
    guarded = '@RestController class %s { @PreAuthorize("a") @GetMapping("/%s") void all() {} }'
    files = {f"web/admin/{name}.java": guarded % (name, name) for name in "AB"}
    added = {path: f"@RestController class New {{ {member} }}"}

    assert len(review_of("missing-authorization", files, files | added)) == count


def test_what_a_change_removes_is_left_to_the_rule_for_removals():
    last = CHECKED.format("delete").replace("    if", "«    if") + "¦»    session.delete(item)"
    checks = {"api.py": FASTAPI + CHECKED.format("get") + CHECKED.format("put") + last}
    own = ".filter(owner=request.user)"
    filters = {"a.py": f"def f(request): return Note.objects«{own}¦».count(), Note.objects{own}"}

    for rule, files in (("missing-ownership-check", checks), ("missing-owner-filter", filters)):
        assert review_of_marked(rule, files) == []
        assert len(review_of_marked("removed-authorization", files)) == 1
