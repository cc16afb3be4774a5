"""Times the reader against SciPy's mmread on one thread, and prints the manual's table.

Usage: python tests/io/time_reading.py. KRYLITH_BUILD names a build folder that has the tests.
"""

import gzip
import shutil
import tempfile
import time
from pathlib import Path

import numpy as np
import scipy.io
import scipy.sparse
from programs import PROBE, run

REPEATS = 5


def write_files(folder, entries):
    random = np.random.default_rng(0)
    n = entries // 10
    indices = random.integers(n, size=(2, entries))
    values = random.standard_normal(entries)
    scipy.io.mmwrite(folder / "A.mtx", scipy.sparse.coo_array((values, indices), shape=(n, n)))
    yield "coordinate", folder / "A.mtx"
    with open(folder / "A.mtx", "rb") as plain, gzip.open(folder / "A.mtx.gz", "wb", 1) as packed:
        shutil.copyfileobj(plain, packed)
    yield "coordinate, gzipped", folder / "A.mtx.gz"
    scipy.io.mmwrite(folder / "A.mtx", values.reshape(-1, 1000))
    yield "array", folder / "A.mtx"


def time_scipy(path):
    start = time.process_time()
    scipy.io.mmread(path)
    return time.process_time() - start


def main():
    scipy.io._fast_matrix_market.PARALLELISM = 1
    print(f"| file | entries | Krylith | SciPy {scipy.__version__} |\n|---|---|---|---|")
    for entries in (10**6, 10**7):
        with tempfile.TemporaryDirectory() as folder:
            for kind, path in write_files(Path(folder), entries):
                times = [
                    (float(run("time", path, program=PROBE).stdout), time_scipy(path))
                    for _ in range(REPEATS)
                ]
                ours, theirs = np.median(times, axis=0)
                print(f"| {kind} | {entries:,} | {ours:.3f} s | {theirs:.3f} s |")


if __name__ == "__main__":
    main()
