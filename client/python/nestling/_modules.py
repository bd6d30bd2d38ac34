"""Tells the user's own code from installed libraries."""

import functools
import os
import sys
from pathlib import Path
from types import ModuleType

_LIBRARIES = {Path(sys.prefix, "lib"), Path(sys.base_prefix, "lib"), Path(os.__file__).parent, Path(__file__).parent}


@functools.cache
def is_own_file(name: str) -> bool:
    file = Path(name)
    return not ({"site-packages", "dist-packages"} & set(file.parts) or _LIBRARIES & set(file.parents) or "<frozen " in name)


def own_modules() -> list[ModuleType]:
    """Lists the imported single files that are not installed libraries."""
    found = []
    for name, module in sys.modules.copy().items():
        if type(module) is ModuleType and name != "__main__" and "." not in name and module.__name__ == name:
            file = vars(module).get("__file__") or ""
            if os.path.basename(file) == f"{name}.py" and is_own_file(file):
                found.append(module)
    return found
