"""The files in which package managers pin versions."""

BY_MANIFEST = {
    "package.json": ("package-lock.json", "npm-shrinkwrap.json", "pnpm-lock.yaml", "yarn.lock", "bun.lock"),
    "pyproject.toml": ("uv.lock", "poetry.lock", "pdm.lock", "pylock.toml"),
    "go.mod": ("go.sum",),
    "build.gradle": ("gradle.lockfile",),
    "build.gradle.kts": ("gradle.lockfile",),
}
_NAMES = {"go.work.sum", "conda-lock.yml", *(name for names in BY_MANIFEST.values() for name in names)}
# A translation or a workflow may be called `screen-lock.json`, so those endings alone are not enough.
_ENDINGS = (".lock", ".lockfile", ".lock.json", ".lock.hcl")


def is_lock_file(path: str) -> bool:
    name = path.rpartition("/")[2]
    return name in _NAMES or name.endswith(_ENDINGS)
