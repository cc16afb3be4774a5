"""Count the tests that Meson and pytest skipped, with one line for each reason.

Usage: list_skipped.py BUILD/meson-logs/testlog.json PYTEST_JUNIT.xml
"""

import json
import re
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

SKIPPED_CASE = re.compile(r"^\[  SKIPPED \] (?!.*listed below)(.+)$", re.MULTILINE)
# What the test programs and the command put before the library's own message.
SPEAKER = re.compile(r"^(no context|krylith): ")


def meson_reasons(log: Path) -> Iterator[str]:
    """A skipped program prints its reason last. CMocka gives none for a single case."""
    for line in log.read_text().splitlines():
        test = json.loads(line)
        output = test.get("stdout", "") + test.get("stderr", "")
        if test["result"] == "SKIP":
            yield output.strip().rpartition("\n")[2] or f"{test['name']} gave no reason"
        for case in set(SKIPPED_CASE.findall(output)):
            yield f"{case} in {test['name']} gave no reason"


def pytest_reasons(report: Path) -> Iterator[str]:
    for skip in ElementTree.parse(report).iter("skipped"):
        if skip.get("type") == "pytest.skip":
            yield skip.attrib["message"]
        elif whole_module := re.search(r"Skipped: (.*).\)$", skip.text or ""):
            yield whole_module[1]


def main(log: Path, report: Path) -> None:
    counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for language, reasons in ("C", meson_reasons(log)), ("Python", pytest_reasons(report)):
        for reason in reasons:
            counts[SPEAKER.sub("", reason)][language] += 1
    print(f"{'C':>4} {'Python':>6}  reason" if counts else "None.")
    for reason, count in sorted(counts.items(), key=lambda item: -item[1].total()):
        print(f"{count['C']:4} {count['Python']:6}  {reason}")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
