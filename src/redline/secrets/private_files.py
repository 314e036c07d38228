"""Files that hold credentials by their nature. No tool reads them, and no sandbox gets a copy."""

import re
from functools import lru_cache

from redline.regexes import lazy_regex

_PRIVATE_DIRECTORIES = {".git", ".ssh", ".gnupg", ".aws", ".azure", ".kube"}
_PRIVATE_NAME = lazy_regex(
    r"""(?: \.env (?:[._-].*)? | .+\.env | \.envrc | \.flaskenv | \.dev\.vars
          | .*\.(?:pem|key|p8|p12|pfx|pkcs12|jks|jceks|keystore|ppk|kdbx|keytab|tfstate)
          | id_(?:rsa|dsa|ecdsa|ed25519) (?:[_-][^.]*)?
          | [._]netrc | \.npmrc | \.pypirc | \.pgpass | \.htpasswd | \.git-credentials | \.dockercfg
          | credentials\.json | service[_-]?account(?:[_-]?key)?\.json | client_secret[^.]*\.json
        ) (?:\.(?:bak|backup|old|orig|save|swp)|~)?""",
    re.VERBOSE | re.DOTALL,
)
_TEMPLATE_SUFFIXES = (".example", ".sample", ".template", ".dist")
_KEY_FILE_START = lazy_regex(rb"\s*(?:-----BEGIN [A-Z ]{0,20}PRIVATE KEY|PuTTY-User-Key-File)")


# Every call of a tool asks about every path of the repository.
@lru_cache(maxsize=2**15)
def is_private_file(path: str) -> bool:
    """Whether a `/`-separated path is `.env`, a key file or the like. Resolve symbolic links first."""
    # Some file systems ignore case, and trailing dots and spaces.
    parts = [part.rstrip(". ") for part in path.lower().split("/")]
    if _PRIVATE_DIRECTORIES.intersection(parts):
        return True
    return bool(_PRIVATE_NAME.fullmatch(parts[-1])) and not parts[-1].endswith(_TEMPLATE_SUFFIXES)


def is_key_content(data: bytes) -> bool:
    """Whether these are the bytes of a private key file, whatever its name."""
    return bool(_KEY_FILE_START.match(data[:200]))
