"""A code generator's template that is named like source is text. Broken source is still reported."""

import pytest

from redline.git.snapshot import Snapshot
from redline.git.sources import compare
from tests.support.reviews import review

TEMPLATES = {
    "gen/Entity.java": (
        "package ${packageName}.domain;\n\npublic class ${ClassName} {\n#foreach ($column in $columns)\n"
        "    private $column.javaType $column.javaField;\n#end\n"
        '    boolean f(String a) { return a == "x"; }\n}\n'
    ),
    "gen/Mapper.java": (
        "package ${package.Mapper};\n<#if cached>\nimport a.Cached;\n</#if>\n"
        "public interface ${table.mapperName} extends ${superMapperClass}<${entity}> {\n}\n"
    ),
    "gen/Service.java": "public class ${name}Service {\n    private ${name}Mapper mapper;\n}\n",
    "gen/Model.java": "public class {{classname}} {\n{{#vars}}\n  private {{type}} {{name}};\n{{/vars}}\n}\n",
    "gen/api.js": (
        "import request from '@/utils/request'\n// it's generated\nexport function list${Business}(query) {\n"
        "  return request({ url: '/${module}/list', params: query })\n}\n"
    ),
    "files/__name__.service.ts": "export class <%= classify(name) %>Service {\n  id = <%= id %>;\n}\n",
    "gen/store.ts": "export const store = {\n{% for a in fields %}\n  {{ a }}: null,\n{% endfor %}\n}\n",
    "gen/index.vue": (
        '<template>\n  <form>\n#foreach($column in $columns)\n    <input v-model="form.${column.name}" />\n'
        "#end\n  </form>\n</template>\n<script>\nexport default { name: '${name}' }\n</script>\n"
    ),
    "gen/App.vue": (
        "<template><p>{{ title }}</p></template>\n<script>\n<% if (router) { %>\n"
        "import router from './router'\n<% } %>\n</script>\n"
    ),
    "{{cookiecutter.name}}/settings.py": (
        'APPS = [\n{%- if cookiecutter.celery == "y" %}\n    "celery",\n{%- endif %}\n]\n'
    ),
    "gen/main.go": "package {{ .Package }}\n\nfunc New{{ .Name }}() *{{ .Name }} { return nil }\n",
    "gen/form.ts": "import { list, get${Name} } from './api'\n",
    "gen/same.ts": '#parse("gen/api.ts")\n',
    "templates/limits.ts": "export default {\n  size: ${size},\n  page: ${page},\n}\n",
}
BROKEN = {
    "Port.java": "class Port {\n    @Value(${port})\n    int port\n",
    "Maps.java": "class Maps {\n  int[][] a = {{ b }};\n  Object m = new HashMap<>() {{ put(1, 2) ;\n",
    "Quoted.java": 'class Quoted {\n  // <#if a>\n  String s = "class ${name} <% a %>" +;\n  void f( {\n',
    "greet.js": "function greet(name) {\n  return `Hello ${name}\n  const ${name} <%= a %>;\n}\n",
    "tags.js": "const open = /<%= (.*)/;\nfunction f( {\n  return open.test(\n",
    "Card.tsx": "export const Card = () => (\n  <p style={{ color }}>US${price}\n  <div>;\n",
    "templates/Page.vue": "<template><p>{{ a }}</p></template><script>\nfunction f( {\nif (\n</script>\n",
    "job.py": 'def f(:\n    # {% if a %}\n    return """\n{% endif %}"""\n',
}


def report_of(files, base=None):
    return review(compare(Snapshot.of(base or {}), Snapshot.of((base or {}) | files), title="a change"))


@pytest.mark.parametrize("path", TEMPLATES)
def test_a_template_is_text(path):
    report = report_of({path: TEMPLATES[path]})
    assert (report.status, report.findings) == ("complete", [])
    assert [(each.status, each.reason, each.ran) for each in report.coverage] == [
        ("reviewed", "a code generator's template, read as text", ("secrets",))
    ]


@pytest.mark.parametrize("path", BROKEN)
def test_broken_source_is_still_reported(path):
    [entry] = report_of({path: BROKEN[path]}).coverage
    assert entry.reason.startswith("syntax error near line")


def test_rules_that_read_text_still_apply():
    rule = {".redline/rules/no-todo.md": "---\nglobs: '*.java'\nregex: author = \\w+\n---\nName no author.\n"}
    text = TEMPLATES["gen/Entity.java"] + "author = me\n"
    assert [each.rule for each in report_of({"Entity.java": text}, rule).findings] == ["no-todo"]


def test_a_change_cannot_turn_source_into_a_template():
    source, template = "class Service {}\n", TEMPLATES["gen/Service.java"]
    assert report_of({"Service.java": template}, {"Service.java": source}).status == "incomplete"
    assert report_of({"templates/A.java": template}, {"templates/A.java": source}).status == "complete"
