import pytest

from tests.support.one_rule import places, review, scan


@pytest.mark.parametrize(
    ("members", "is_reported"),
    [
        (
            "String user; public void run(String name) { String trimmed = name.trim(); "
            "this.user = trimmed; }",
            True,
        ),
        ("User user; public void run() { user = Security.current(); }", True),
        ("volatile int calls; public void run() { calls++; }", True),
        (
            "@Data static class Form { String name; } final Form form = new Form(); "
            "public void run(String name) { form.setName(name); }",
            True,
        ),
        (
            "final List<String> seen = new ArrayList<>(); public void run(String a) { keep(a); } "
            "private void keep(String a) { seen.add(a); }",
            True,
        ),
        (
            "final Map<String, String> seen; Shop() { seen = new HashMap<>(); } "
            "public void run(String a) { seen.put(a, a); }",
            True,
        ),
        ("String user; public void run(String user) { user = user.trim(); }", False),
        ("int calls; public synchronized void run() { calls++; }", False),
        (
            "int calls; public void run() { synchronized (this) { count(); } } private void count() { "
            "calls++; }",
            False,
        ),
        ("int calls; public void run() { lock.lock(); calls++; lock.unlock(); }", False),
        (
            "Client client; public Client get() { if (client == null) client = new Client(); "
            "return client; }",
            False,
        ),
        ("Store store; public void setStore(Store store) { this.store = store; }", False),
        (
            "Map<String, String> names = new HashMap<>(); @PostConstruct void start() { add(); } "
            "private void add() { names.put(a, a); }",
            False,
        ),
        (
            "final Map<String, String> seen = new ConcurrentHashMap<>(); public void run(String a) { "
            "seen.put(a, a); }",
            False,
        ),
    ],
)
def test_state_of_a_singleton(members, is_reported):
    findings = scan("shared-mutable-state", {"Shop.java": f"@Service class Shop {{ {members} }}"})

    assert len(findings) == is_reported


def test_a_setter_counts_once_an_endpoint_calls_it():
    files = {
        "Shop.java": "@Service class Shop { String user; public void setUser(String name) { user = name; } }",
        "Api.java": "@RestController class Api { Shop shop; @GetMapping void get(String a) { "
        "shop.setUser(a); } }",
    }

    assert places(scan("shared-mutable-state", files)) == [("Shop.java", 1)]


def test_a_bean_that_becomes_a_singleton():
    files = {
        "Shop.java": '@Service\n@Scope("prototype")\nclass Shop {\n  int calls;\n  public void run() { '
        "calls++; }\n}"
    }

    assert scan("shared-mutable-state", files) == []
    assert places(review("shared-mutable-state", files, "Shop.java", '@Scope("prototype")\n', "")) == [
        ("Shop.java", 2)
    ]


def controller(last, marks=""):
    return {
        "Api.java": f"""@RestController @RequestMapping("/users") {marks} class Api {{
    @PreAuthorize("a") @GetMapping void list() {{}}
    @PreAuthorize("a") @PostMapping void add() {{}}
    {last}
}}"""
    }


@pytest.mark.parametrize(
    ("last", "marks", "is_reported"),
    [
        ("@DeleteMapping void remove() { users.deletePermission(); }", "", True),
        ('@GetMapping("/export") void export() {}', "", True),
        ('@DeleteMapping("/template") void remove() {}', "", True),
        ("@PutMapping void grant() { users.updateAuthRole(); }", "", True),
        ('@GetMapping("/template") void sample() {}', "", False),
        ("@PutMapping void read() { notices.markRead(getUserId()); }", "", False),
        ("@PutMapping void read(Form form) { notices.markRead(form.getUserId()); }", "", True),
        ("@PermitAll @DeleteMapping void remove() {}", "", False),
        ("@DeleteMapping void remove() {}", '@Secured("a")', False),
        ('@PostMapping("/login") void enter() {}', "", False),
        ("@DeleteMapping void remove() { security.checkPermission(); }", "", False),
        ("@DeleteMapping void remove(Principal user) {}", "", False),
    ],
)
def test_spring_endpoints(last, marks, is_reported):
    assert places(scan("missing-authorization", controller(last, marks))) == (
        [("Api.java", 4)] if is_reported else []
    )


def test_an_own_annotation_and_a_rule_for_the_address_are_guards():
    own = {"Boss.java": '@PreAuthorize("a") @interface Boss {}'}
    rules = {
        "Rules.java": 'class Rules { void f(H http) { http.requestMatchers("/users/*/ban").hasRole("A"); } }'
    }
    endpoint = '@PostMapping("/{id}/ban") void ban() {}'

    assert len(scan("missing-authorization", controller(endpoint))) == 1
    assert scan("missing-authorization", controller(f"@Boss {endpoint}") | own) == []
    assert scan("missing-authorization", controller(endpoint) | rules) == []


def test_a_removed_guard_is_left_to_the_rule_for_removals():
    files = controller('@PreAuthorize("b") @DeleteMapping void remove() {}')

    assert review("missing-authorization", files, "Api.java", '@PreAuthorize("b")', "") == []


@pytest.mark.parametrize(
    ("path", "text", "line"),
    [
        (
            "api.py",
            "from fastapi import APIRouter, Depends\nrouter = APIRouter()\n"
            "User = Annotated[str, Depends(get_current_user)]\n"
            '@router.post("/a")\ndef add(user: User): ...\n'
            '@router.put("/a", dependencies=[Depends(require_admin)])\ndef edit(): ...\n'
            '@router.delete("/a")\ndef remove(db=Depends(get_db)): ...\n',
            8,
        ),
        (
            "api.py",
            'from flask import Flask\napp = Flask("a")\n@app.post("/a")\n@login_required\ndef add(): ...\n'
            '@app.put("/a")\n@login_required\ndef edit(): ...\n@app.delete("/a")\ndef remove(): ...\n',
            9,
        ),
        (
            "api.js",
            "const express = require('express')\nconst router = express.Router()\n"
            "router.post('/a', requireAuth, add)\n"
            "router.put('/a', requireAuth, edit)\nrouter.delete('/a', remove)\n",
            5,
        ),
    ],
)
def test_other_frameworks(path, text, line):
    assert places(scan("missing-authorization", {path: text})) == [(path, line)]


@pytest.mark.parametrize(
    ("files", "mount", "guarded_mount"),
    [
        (
            {
                "api.py": "from fastapi import APIRouter, Depends\nrouter = APIRouter()\n"
                '@router.post("/a")\ndef add(user=Depends(require_admin)): ...\n'
                '@router.put("/a")\ndef edit(user=Depends(require_admin)): ...\n'
                '@router.delete("/a")\ndef remove(): ...\n',
                "main": "from fastapi import FastAPI\nimport api\napp = FastAPI()\n",
            },
            "app.include_router(api.router)",
            "app.include_router(api.router, dependencies=[Depends(get_current_user)])",
        ),
        (
            {
                "api.js": "import express from 'express'\nexport const router = express.Router()\n"
                "router.post('/a', isAdmin, add)\nrouter.put('/a', isAdmin, edit)\n"
                "router.delete('/a', remove)\n",
                "main": "import { router } from './api'\napp.use('/auth', authRouter)\n",
            },
            "app.use('/shop', router)",
            "app.use('/shop', requireAuth, router)",
        ),
    ],
)
def test_a_guard_where_the_router_is_mounted_counts(files, mount, guarded_mount):
    (path, routes), (_, start) = files.items()
    main = path.replace("api", "main")

    assert len(scan("missing-authorization", {path: routes, main: start + mount})) == 1
    assert scan("missing-authorization", {path: routes, main: start + guarded_mount}) == []


def test_siblings_may_check_in_their_bodies():
    text = """@RestController class Api {
        @PutMapping void edit() { security.requireAdmin(); }
        @PostMapping void add() { security.requireAdmin(); }
        @DeleteMapping void remove() {}
    }"""

    assert places(scan("missing-authorization", {"Api.java": text})) == [("Api.java", 4)]


@pytest.mark.parametrize(
    ("endpoint", "is_reported"),
    [
        ('@GetMapping("/{id}") void get(@PathVariable("orderId") Long id) {}', True),
        ('@GetMapping("/{id}") void get(Long id) {}', True),
        ('@GetMapping({"", "/{id}"}) void get(@PathVariable Long id) {}', True),
        ('@GetMapping({"", "/{id}"}) void get(@PathVariable(required = false) Long id) {}', False),
        (
            '@GetMapping("/{id:[0-9]{3}}/{*rest}") '
            "void get(@PathVariable Long id, @PathVariable String rest) {}",
            False,
        ),
        ('@GetMapping("/{a}") void get(@PathVariable Map<String, String> all) {}', False),
        ("@GetMapping(Elsewhere.PATH) void get(@PathVariable Long id) {}", False),
    ],
)
def test_spring_path_variables(endpoint, is_reported):
    findings = scan("path-variable-mismatch", {"Api.java": f"@RestController class Api {{ {endpoint} }}"})

    assert len(findings) == is_reported


@pytest.mark.parametrize(("name", "count"), [("userId", 0), ("id", 1)])
def test_feign_path_variables(name, count):
    method = f'@GetMapping("/users/{{userId}}") User find(@PathVariable("{name}") Long id);'

    assert (
        len(scan("path-variable-mismatch", {"Users.java": f"@FeignClient interface Users {{ {method} }}"}))
        == count
    )


def test_a_variable_renamed_in_a_constant_of_another_file():
    files = {
        "Urls.java": 'class Urls {\n  static final String ONE = "/orders/{id}";\n}',
        "Api.java": "@RestController class Api { @GetMapping(Urls.ONE) void get(@PathVariable Long id) {} }",
    }

    assert places(review("path-variable-mismatch", files, "Urls.java", "{id}", "{orderId}")) == [
        ("Urls.java", 2)
    ]


@pytest.mark.parametrize(
    ("code", "is_reported"),
    [
        ('app = Flask("a")\n@app.route("/<int:order_id>")\ndef get(id): ...', True),
        ('app = Flask("a")\n@app.route("/<int:order_id>")\ndef get(**given): ...', False),
        ('app = FastAPI()\n@app.get("/{order_id}")\ndef get(id: int = Path()): ...', True),
        (
            'app = FastAPI()\ndef load(order_id): ...\n@app.get("/{order_id}")\n'
            "def get(q: str, order=Depends(load)): ...",
            False,
        ),
    ],
)
def test_python_path_variables(code, is_reported):
    assert len(scan("path-variable-mismatch", {"api.py": code})) == is_reported
