"""Which scripts are the front end itself."""

import re

from redline.program.index import Index

_NOT_THE_APPLICATION = re.compile(
    r"(^|/)(mocks?|dist|webjars)/|[.-](min|bundle|stories)\.\w+$|\.d\.ts$"
    # Copies of libraries among a server's static files.
    r"|(^|/)(static|public|webapp)/(.*/)?(plugins?|libs?|[a-z-]+\d+\.\d[\d.]*)/"
    r"|(^|/)(jquery|bootstrap)[\w.-]*\.js$"
)


def is_client_code(index: Index, path: str) -> bool:
    return not _NOT_THE_APPLICATION.search(path) and not index.is_test(path)
