"""Reads the fenced blocks of the README and of the pages in docs/."""

import re
import textwrap
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PAGES = [*ROOT.glob("README.md"), *sorted(ROOT.glob("docs/*.md"))]

FENCE = re.compile(r"^( *)```(.*)\n((?:.*\n)*?)\1```$", re.MULTILINE)


@dataclass(frozen=True)
class Block:
    page: Path
    line: int
    language: str
    text: str

    def __str__(self):
        return f"{self.page.relative_to(ROOT)}:{self.line}"

    @property
    def code(self):
        """What runs: of a console block, the `$ ` commands without their output."""
        if self.language != "console":
            return self.text
        commands = []
        lines = iter(self.text.splitlines())
        for line in lines:
            if not line.startswith("$ "):
                continue
            commands.append(line[2:])
            while commands[-1].endswith("\\"):
                commands.append(next(lines))
            if document := re.search(r"<<\s*['\"]?(\w+)", line):
                while commands[-1] != document[1]:
                    commands.append(next(lines))
        return "\n".join(commands)


def blocks(page):
    text = page.read_text()
    return [
        Block(page, text.count("\n", 0, m.start()) + 1, m[2].strip(), textwrap.dedent(m[3]))
        for m in FENCE.finditer(text)
    ]


def check_readme(folder, shell):
    """Saves the README's programs in `folder`, and compares what `shell(commands)` prints with
    what the README shows. Each program is followed by the console block that runs it."""
    examples = [block for block in blocks(ROOT / "README.md") if block.language != "sh"]
    assert [block.language for block in examples] == ["c", "console", "python", "console"]
    for name, program, console in ("fit.c", *examples[:2]), ("fit.py", *examples[2:]):
        (folder / name).write_text(program.text)
        printed = shell(console.code)
        assert printed == re.sub(r"(?m)^\$ .*\n", "", console.text), f"{console} printed {printed}"


def prose(page):
    return FENCE.sub("", page.read_text())
