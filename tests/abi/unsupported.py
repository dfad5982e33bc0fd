"""The generator found an implementation of every call of the standard."""

import sys
from pathlib import Path

missing = Path(sys.argv[1]).read_text().split()
assert not missing, f"these have no implementation: {missing}"
