"""Finding secrets by their content, and masking them.

scanning.py gathers them from patterns (shaped.py), names (by_name.py), places (arguments.py, tables.py),
their look (unplaced.py) and their recurrences. hiding.py decides what is masked, values.py what is sure.
"""

from redline.secrets.editing import mask_for_editing, unmask
from redline.secrets.identifying import mask_for_ids
from redline.secrets.masking import MASK, KnownSecrets, mask, mask_keeping_offsets
from redline.secrets.scanning import find_secrets, recurring_values
from redline.secrets.secret import Secret

__all__ = [
    "MASK",
    "KnownSecrets",
    "Secret",
    "find_secrets",
    "mask",
    "mask_for_editing",
    "mask_for_ids",
    "mask_keeping_offsets",
    "recurring_values",
    "unmask",
]
