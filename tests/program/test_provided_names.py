import pytest

from redline.git.snapshot import Snapshot
from redline.program.index import Index

FILES = {
    "package.json": "{}",
    ".eslintrc.js": "module.exports = { globals: { Tracker: true }, rules: { quotes: 'off' } }",
    "vite.config.ts": "import AutoImport from 'unplugin-auto-import/vite'\n"
    "export default { define: { BUILD: 1 }, plugins: [AutoImport({ dirs: ['src/hooks'],\n"
    "  imports: ['vue', { '@/dict': ['DICT_TYPE'] }], resolvers: [ElementPlusResolver()] })] }",
    "types/global.d.ts": "export {}\ndeclare global { type Recordable = object }",
    "types/env.d.ts": "declare const VERSION: string",
    "types/module.d.ts": "export interface Hidden {}",
    "src/hooks/table.ts": "export function useTable() {}",
    "src/boot.ts": "export const form = 1\nwindow.bus = {}",
    "src/page.ts": "/* global legacy */",
}
PROVIDED = (
    "fetch Partial HTMLElement Tracker BUILD onMounted DICT_TYPE ElMessage Recordable VERSION useTable bus"
)


@pytest.mark.parametrize(
    ("names", "expected"),
    [(f"{PROVIDED} useTable bus legacy", True), ("form quotes Hidden useRouter describe", False)],
)
def test_what_a_script_need_not_declare(names, expected):
    script = Index(Snapshot.of(FILES)).resolver.names("src/page.ts")
    assert [name for name in names.split() if script.is_provided(name, "src/page.ts") != expected] == []
