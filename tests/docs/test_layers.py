"""The lint check of the layers that docs/architecture.md draws."""

import subprocess
import sys

import pytest
from manual import ROOT


@pytest.mark.parametrize(
    ("path", "line", "allowed"),
    [
        ("solvers/a.c", '#include "workspace/work.h"', True),
        ("api/a.c", '#include "kernels/open.h"', True),
        ("methods/lanczos/a.h", "int m = KRYLITH_MINRES;", True),
        ("runtime/a.h", '#include "workspace/work.h"', False),
        ("solvers/a.c", '#include "kernels/open.h"', False),
        ("base/a.h", '#include "base/../api/call.h"', False),
        ("kernels/cuda/device/a.cuh", '#include "kernels/cuda/products/step.cuh"', False),
        ("kernels/cuda/launch/shapes.c", '#include "kernels/cuda/launch/launch.h"', False),
        ("cli/a.c", '#include "runtime/context.h"', False),
        ("unlisted/a.c", '#include "base/portable.h"', False),
        ("workspace/a.c", "int m = KRYLITH_MINRES;", False),
    ],
)
def test_a_line_is_judged_by_its_folder(tmp_path, path, line, allowed):
    (tmp_path / path).parent.mkdir(parents=True)
    (tmp_path / path).write_text(f"\n{line}\n")
    command = [sys.executable, ROOT / "scripts/check_layers.py", tmp_path]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == (0 if allowed else 1)
    assert (f"{path}:2: may not" in done.stderr) != allowed
