import pytest

from redline.git.snapshot import Snapshot
from redline.program.index import Index

HEAD = """package main
import (
    "net/http"; "github.com/gin-gonic/gin"; "github.com/labstack/echo/v4"; "github.com/go-chi/chi/v5"
    "github.com/gorilla/mux"; "github.com/gofiber/fiber/v2"
)
const root = "/api"
func show() {}
func guard() {}
func logged(next http.Handler) http.Handler { return next }
"""


def listed(files):
    routes = Index(Snapshot.of({"go.mod": "module shop\n"} | files)).routes.all()
    return sorted(f"{route.label} {route.handler}" for route in routes)


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ('http.HandleFunc("/a", show); http.Get("/b"); cache.Get("/c", show)', ["ANY /a show"]),
        (
            "m := http.NewServeMux()\n"
            'm.Handle("GET shop.example/a/{id}/{rest...}", logged(http.HandlerFunc(show)))',
            ["GET /a/{id}/{rest} show"],
        ),
        ('http.HandleFunc(http.MethodPost + " " + root + "/{$}", func() {})', ["POST /api/ (inline)"]),
        (
            'm := http.NewServeMux(); m.HandleFunc("/a", show)\n'
            'http.Handle("/v1/", http.StripPrefix("/v1", m))',
            ["ANY /v1/a show"],
        ),
        (
            'v := gin.New().Group(root).Use(guard); { v.GET("/a/:id/*rest", guard, show) }; v.Any("", show)',
            ["ANY /api show", "GET /api/a/{id}/{rest} show"],
        ),
        (
            'gin.Default().Match([]string{"GET", http.MethodPut}, name(), show)',
            ["GET /${?} show", "PUT /${?} show"],
        ),
        ('echo.New().Group("/g", guard).POST("/:id", show, guard)', ["POST /g/{id} show"]),
        (
            'r, s := chi.NewRouter(), chi.NewRouter(); r.Mount("/s", s)\n'
            's.Route("/a", func(r chi.Router) { r.With(guard).Get("/{id:[0-9]{2}}", show) })',
            ["GET /s/a/{id} show"],
        ),
        (
            "r := mux.NewRouter().PathPrefix(root).Subrouter()\n"
            'r.HandleFunc("/a", show).Methods("GET", "PUT")\n'
            'r.Methods("POST").Path("/b").HandlerFunc(show)',
            ["GET /api/a show", "POST /api/b show", "PUT /api/a show"],
        ),
        ('fiber.New().Group(root).Delete("/:id?", guard, show)', ["DELETE /api/{id} show"]),
    ],
)
def test_frameworks(code, expected):
    assert listed({"main.go": f"{HEAD}func main() {{\n{code}\n}}\n"}) == expected


def test_a_group_is_followed_through_calls_and_fields():
    gin = 'import "github.com/gin-gonic/gin"\n'
    files = {
        "main.go": f"""package main\n{gin}import "shop/orders"
            type server struct {{ api *gin.RouterGroup }}
            func versioned(e *gin.Engine, v string) *gin.RouterGroup {{ return e.Group("/v1") }}
            func main() {{ s := server{{api: versioned(gin.New(), "")}}; s.routes() }}
            func (s *server) routes() {{
                h := orders.Handler{{}}; h.Register(s.api); h.Register(s.api.Group("old"))
            }}
        """,
        "orders/routes.go": f"""package orders\n{gin}
            func (h *Handler) Register(r gin.IRouter) {{
                r.GET("/orders", h.list); if again {{ h.Register(r) }}
            }}
        """,
        "orders/handler.go": "package orders\ntype Handler struct{}\nfunc (h *Handler) list() {}\n",
    }
    assert listed(files) == ["GET /v1/old/orders Handler.list", "GET /v1/orders Handler.list"]
