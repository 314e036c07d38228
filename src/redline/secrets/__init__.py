"""Finding secrets by their content, and masking them."""

from redline.secrets.known import KnownSecrets
from redline.secrets.masking import MASK, mask, mask_for_editing, unmask
from redline.secrets.scanning import find_secrets
from redline.secrets.secret import Secret

__all__ = ["MASK", "KnownSecrets", "Secret", "find_secrets", "mask", "mask_for_editing", "unmask"]
