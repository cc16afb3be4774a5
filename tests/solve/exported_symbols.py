"""Checks that a shared library exports exactly the names in a list.

Usage: exported_symbols.py LIBRARY LIST
"""

import subprocess
import sys
from pathlib import Path


def main(library, listing):
    table = subprocess.check_output(["nm", "--dynamic", "--defined-only", library], text=True)
    exported = {line.split()[-1] for line in table.splitlines()}
    expected = set(Path(listing).read_text().split())
    faults = [f"missing: {name}" for name in sorted(expected - exported)]
    faults += [f"not in the list: {name}" for name in sorted(exported - expected)]
    if faults:
        sys.exit("\n".join(faults))


if __name__ == "__main__":
    main(*sys.argv[1:])
