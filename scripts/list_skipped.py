"""List what `meson test` skipped, with the CMocka cases skipped inside programs that passed.

Usage: list_skipped.py BUILD/meson-logs/testlog.json
"""

import json
import re
import sys
from collections.abc import Iterator
from pathlib import Path

SKIPPED_CASE = re.compile(r"^\[  SKIPPED \] (?!.*listed below)(.+)$", re.MULTILINE)


def skipped(log: Path) -> Iterator[str]:
    for line in log.read_text().splitlines():
        test = json.loads(line)
        output = test.get("stdout", "") + test.get("stderr", "")
        if test["result"] == "SKIP":
            reason = output.strip().rpartition("\n")[2]
            yield f"{test['name']}: {reason or 'all of it'}"
        elif cases := dict.fromkeys(SKIPPED_CASE.findall(output)):
            yield f"{test['name']}: {', '.join(cases)}"


if __name__ == "__main__":
    print("\n".join(sorted(skipped(Path(sys.argv[1])))) or "Nothing.")
