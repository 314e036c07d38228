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
