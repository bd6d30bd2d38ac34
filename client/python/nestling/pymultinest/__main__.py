"""python -m nestling.pymultinest: runs a script with the drop-in in PyMultiNest's place."""

import os
import runpy
import sys

from . import install

if __name__ == "__main__":
    if len(sys.argv) < 2 or not os.path.isfile(sys.argv[1]):
        sys.exit("name a script that exists: python -m nestling.pymultinest SCRIPT [ARGUMENT]...")
    install()
    del sys.argv[0]
    sys.path[0] = os.path.dirname(os.path.realpath(sys.argv[0]))
    runpy.run_path(sys.argv[0], run_name="__main__")
