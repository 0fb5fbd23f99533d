"""Gives every Python that is started in the sandbox the interpreter's packages, and none of the system's.

They are not on PYTHONPATH, where they could hide the standard library.
"""

import os
import site
import sys

_system = tuple(site.getsitepackages())
sys.path[:] = [folder for folder in sys.path if not folder.startswith(_system)]
for _folder in os.environ["CITEBAG_SITES"].splitlines():
    site.addsitedir(_folder)
