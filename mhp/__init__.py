"""Multi-human parsing: which person and which body part each pixel of an image shows."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mhp.core.discovery import find_images
    from mhp.core.errors import InputError
    from mhp.core.image_io import from_bgr
    from mhp.inference.parser import Parser
    from mhp.redaction.redactor import Redactor
    from mhp.structures.parsing import Parsing

__all__ = ["InputError", "Parser", "Parsing", "Redactor", "find_images", "from_bgr"]

_MODULES = {
    "InputError": "mhp.core.errors",
    "Parser": "mhp.inference.parser",
    "Parsing": "mhp.structures.parsing",
    "find_images": "mhp.core.discovery",
    "Redactor": "mhp.redaction.redactor",
    "from_bgr": "mhp.core.image_io",
}


def __getattr__(name: str) -> Any:
    # Importing on first use keeps `import mhp` and `mhp --help` fast.
    if name not in _MODULES:
        raise AttributeError(f"module 'mhp' has no attribute {name!r}")
    return getattr(import_module(_MODULES[name]), name)
