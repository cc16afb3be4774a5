"""The progress line on a terminal, and Ctrl-C."""

import os
import pty
import re
import select
import signal
import subprocess
import time

import numpy as np
import pytest
import scipy.sparse
from numpy.linalg import norm
from programs import COMMAND, load, parse, save

PROGRESS = re.compile(rb"\riteration (\d+)  \|r\| \S+  \|A\^H r\| \S+  \d+ s\x1b\[K")
PATIENCE = 60


@pytest.fixture
def problem():
    """So ill-conditioned that LSMR would take many minutes."""
    n = 20000
    a = scipy.sparse.diags_array([-1.0, 2.0, -1.0], offsets=[-1, 0, 1], shape=(n, n))
    b = np.random.default_rng(3).standard_normal(n)
    save("A.mtx", a)
    save("b.mtx", b)
    return a, b


@pytest.fixture
def start():
    """Starts an endless solve, which ends with the test."""
    processes = []

    def start(device, stderr):
        line = f"lsmr A.mtx b.mtx -o x.mtx --json --fixed-iterations 1e12 --device {device}"
        processes.append(
            subprocess.Popen([COMMAND, *line.split()], stdout=subprocess.PIPE, stderr=stderr)
        )
        return processes[-1]

    yield start
    for process in processes:
        with process:
            process.kill()


@pytest.fixture
def terminal():
    screen, line = pty.openpty()
    yield screen, line
    os.close(screen)
    os.close(line)


def read_until(screen, is_enough):
    shown = b""
    while not is_enough(shown):
        assert select.select([screen], [], [], PATIENCE)[0], f"the terminal shows only {shown}"
        shown += os.read(screen, 4096)
    return shown


def test_progress_shows_and_ctrl_c_keeps_x(problem, device, start, terminal):
    a, b = problem
    screen, line = terminal
    process = start(device, line)
    shown = read_until(screen, lambda shown: len(PROGRESS.findall(shown)) >= 2 or b"\n" in shown)
    assert b"\n" not in shown
    first, second, *_ = map(int, PROGRESS.findall(shown))
    process.send_signal(signal.SIGINT)
    result = parse(process.communicate(timeout=PATIENCE)[0])
    read_until(screen, lambda shown: shown.endswith(b"\r\x1b[K"))

    assert (process.returncode, result["stop"]) == (1, "interrupted")
    assert 0 < first < second <= result["iterations"]
    residual = norm(b - a @ load("x.mtx")[:, 0])
    assert result["residual_norm"] == pytest.approx(residual)
    assert residual < norm(b) / 2


def catches(process, number):
    with open(f"/proc/{process.pid}/status") as status:
        caught = re.search(r"SigCgt:\s*(\w+)", status.read())[1]
    return int(caught, 16) >> (number - 1) & 1


def test_a_log_gets_no_progress_and_sigterm_keeps_x(problem, start):
    process = start("cpu", subprocess.PIPE)
    deadline = time.monotonic() + PATIENCE
    while not catches(process, signal.SIGTERM):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    time.sleep(0.6)
    process.terminate()
    output, log = process.communicate(timeout=PATIENCE)
    assert (process.returncode, parse(output)["stop"], log) == (1, "interrupted", b"")
    assert load("x.mtx").shape == (20000, 1)
