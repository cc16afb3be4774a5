"""Krylith's benchmark: `python -m bench --help`."""

import sys
from pathlib import Path

# Measure this checkout's package, not one that happens to be installed.
sys.path.insert(0, str(Path(__file__).parent.parent / "python"))
