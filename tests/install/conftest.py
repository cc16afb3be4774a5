"""Every test here works in a temporary folder, and sees nothing of the developer's set-up."""

import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture(scope="session")
def run(tmp_path_factory):
    """Runs a command that must succeed, and returns its standard output."""
    folder = tmp_path_factory.mktemp("cwd")
    clean = {k: v for k, v in os.environ.items() if not k.startswith(("KRYLITH_", "PYTHONPATH"))}

    def run(*command, **variables):
        done = subprocess.run(
            command, cwd=folder, env=clean | variables, capture_output=True, text=True, check=False
        )
        assert done.returncode == 0, f"{command}\n{done.stdout}\n{done.stderr}"
        return done.stdout

    return run


@pytest.fixture(scope="session")
def build():
    return Path(os.environ.get("KRYLITH_BUILD", ROOT / "build")).resolve()


@pytest.fixture(scope="session")
def clone(run, tmp_path_factory):
    """The last commit, as a user would get it."""
    folder = tmp_path_factory.mktemp("clone")
    run("git", "clone", "--quiet", ROOT, folder)
    return folder


@pytest.fixture
def check_command(run, tmp_path):
    """Checks that a `krylith` command solves a problem."""

    def check(command, **variables):
        matrix, b, x = tmp_path / "A.mtx", tmp_path / "b.mtx", tmp_path / "x.mtx"
        matrix.write_text("%%MatrixMarket matrix array real general\n2 2\n2\n1\n1\n-3\n")
        b.write_text("%%MatrixMarket matrix array real general\n2 1\n4\n-5\n")
        run(command, "minres", matrix, b, "-o", x, **variables)
        assert [float(word) for word in x.read_text().split()[-2:]] == pytest.approx([1, 2])

    return check
