"""Run under Nsight Systems: solves of k and 3k iterations, each in an NVTX range of its own."""

import importlib
import json
import sys
from pathlib import Path

from . import peers
from .harness import Harness, Settings, new_record


def main(output: str, device: str, iterations: str, *names: str) -> None:
    settings = Settings(device="cuda" if device == "auto" else device)
    harness = Harness(settings, new_record(settings))
    if "cupy" not in harness.peers:
        sys.exit(f"profiling needs a GPU and CuPy: {harness.record['left_out']}")
    harness.compile_kernels()
    nvtx = importlib.import_module("cupy.cuda.nvtx")
    runs = []
    for name in names:
        problem = harness.load(name)
        with harness.solver(problem) as solver:
            for who in ("krylith", "cupy"):
                for label, count in (("warm-up", 1), ("short", 1), ("long", 3)):
                    count *= int(iterations)
                    run = {"problem": name, "solver": who, "label": label}
                    nvtx.RangePush(f"{name} {who} {label}")
                    if who == "cupy":
                        counts = {"iterations": peers.iterate(who, problem)(count)[1]}
                    else:
                        result = solver.solve(problem.device[1], fixed_iterations=count)
                        keys = ("iterations", "kernel_launches", "host_waits")
                        counts = {key: getattr(result, key) for key in keys}
                    nvtx.RangePop()
                    runs.append(run | counts)
        Path(output).write_text(json.dumps(runs))


if __name__ == "__main__":
    main(*sys.argv[1:])
