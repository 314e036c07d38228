"""The paths of a snapshot."""

import posixpath


def joined(*parts: str) -> str:
    """Without `.` and `..`. The root is empty."""
    path = posixpath.normpath(posixpath.join(*parts))
    return "" if path == "." else path


def module_name(path: str) -> str:
    """`cart` for `cart.vue`, and for `cart/index.ts`."""
    directory, file = posixpath.split(path)
    stem = file.partition(".")[0]
    return posixpath.basename(directory) if stem.lower() == "index" else stem


def is_inside(path: str, directory: str) -> bool:
    """At any depth. `web-admin/a.js` is not inside `web`, and everything is inside the root."""
    return not directory or path.startswith(f"{directory}/")
