"""The routes of each framework, with their full URLs."""

from redline.git.snapshot import Snapshot
from redline.program.index import Index


def listed(files):
    return sorted((route.label, route.handler) for route in Index(Snapshot.of(files)).routes.all())


def test_spring_mappings_are_inherited_and_multiplied():
    files = {
        "Api.java": '@RequestMapping(Api.ROOT) interface Api { String ROOT = "/a" + "pi";\n'
        '@GetMapping({"one", "/{id:[0-9]{3}}"}) X get(); }',
        "Crud.java": 'abstract class Crud { @RequestMapping(path = "/all", '
        "method = {PUT, RequestMethod.POST}) void all() {} }",
        "Orders.java": "@RestController class Orders extends Crud implements Api { public X get() {} }",
        "Remote.java": '@FeignClient @RequestMapping("/r") interface Remote { @GetMapping X get(); }',
    }

    assert listed(files) == [
        ("GET /api/one", "Orders.get"),
        ("GET /api/{id}", "Orders.get"),
        ("POST /api/all", "Orders.all"),
        ("PUT /api/all", "Orders.all"),
    ]


def test_webflux_router_functions():
    source = """class Web { RouterFunction<ServerResponse> routes() {
        return route().path("/orders", orders -> orders.GET("/{id}", a).POST("/new", b)).build()
            .andRoute(DELETE("/old").and(accept(JSON)), c); } }"""

    assert [label for label, _ in listed({"Web.java": source})] == [
        "DELETE /old",
        "GET /orders/{id}",
        "POST /orders/new",
    ]


def test_fastapi_and_flask_prefixes():
    files = {
        "items.py": "from fastapi import APIRouter\nrouter = APIRouter(prefix='/items')\n"
        "@router.get('/{name:path}')\ndef item(name): ...",
        "main.py": "import items\nclass Settings:\n    prefix: str = '/v1'\nsettings = Settings()\n"
        "app = FastAPI()\napp.include_router(items.router, prefix=f'/api{settings.prefix}')",
        "pages.py": "from flask import Blueprint\npages = Blueprint('p', __name__, url_prefix='/p')\n"
        "@pages.route('/<int:id>', methods=['POST'])\ndef page(id): ...",
    }

    assert listed(files) == [("GET /api/v1/items/{name}", "item"), ("POST /p/{id}", "page")]


def test_express_routers_are_mounted():
    files = {
        "app.js": "const app = require('express')()\nconst express = require('express')\n"
        "const server = express()\nserver.use('/users', require('./users'))\nserver.get('port')",
        "users.js": "const router = require('express').Router()\nrouter.route('/:id').get(show).put(save)\n"
        "module.exports = router",
    }

    assert listed(files) == [("GET /users/{id}", "show"), ("PUT /users/{id}", "save")]


def test_a_router_is_served_below_any_number_of_mounts_and_knows_its_handler():
    mounts = "".join(f"const r{n + 1} = express.Router(); r{n}.use('/{n}', r{n + 1})\n" for n in range(8))
    code = f"const express = require('express')\nconst r0 = express()\n{mounts}r8.get(ROOT, show)\n"
    index = Index(Snapshot.of({"app.js": f"const ROOT = '/end'\nfunction show() {{}}\n{code}"}))
    show = index.resolver.functions_in("app.js")[0]

    assert [route.label for route in index.routes.of(show)] == ["GET /0/1/2/3/4/5/6/7/end"]
