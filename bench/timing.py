"""Wall-clock measurement, sized by time rather than by counts."""

import dataclasses
import statistics
import time
from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar

from .problems import Unavailable

T = TypeVar("T")

# Runs up to the given number of iterations to completion; returns x and how many it ran.
Iterate: TypeAlias = Callable[[int], tuple[Any, int]]


def timed(function: Callable[..., T], *arguments: Any, **keywords: Any) -> tuple[float, T]:
    start = time.perf_counter()
    value = function(*arguments, **keywords)
    return time.perf_counter() - start, value


def wait_until_idle() -> None:
    """Waits, for at most half a second, until this process's other threads rest.

    After their work, those of OpenBLAS spin for about 0.1 s and those of OpenMP for less, on cores
    that the next solver needs.
    """
    glance = 0.02
    for _ in range(25):
        before = time.process_time()
        time.sleep(glance)
        if time.process_time() - before < glance / 10:
            return


def median_seconds(function: Callable[[], object], seconds: float, most: int = 9) -> float:
    """Repeats for about `seconds`, and at least once."""
    times = [timed(function)[0]]
    while len(times) < most and sum(times) + times[-1] < seconds:
        times.append(timed(function)[0])
    return statistics.median(times)


@dataclasses.dataclass
class Pace:
    """The time of one iteration, and the longest run that went into it."""

    seconds: float
    run_iterations: int
    run_seconds: float
    x: Any


def _pace_from(k: int, iterate: Iterate, seconds: float, least_pairs: int) -> Pace:
    deadline = time.perf_counter() + seconds
    goal = seconds / 8
    while True:
        long, (x, done) = timed(iterate, 3 * k)
        if done < 3 * k:  # the solver finished, so stay below that count
            if done < 3:
                raise Unavailable(f"it ends after {done} iterations, too few to time")
            k, goal = done // 3, 0.0
        elif long >= 0.7 * goal:
            break
        else:
            k = max(k + 1, int(k * min(goal / long, 10)))
    longs, shorts = [long], [timed(iterate, k)[0]]
    while len(longs) < least_pairs or (
        len(longs) < 25 and time.perf_counter() + longs[-1] + shorts[-1] < deadline
    ):
        longs.append(timed(iterate, 3 * k)[0])
        shorts.append(timed(iterate, k)[0])
    difference = statistics.median(a - b for a, b in zip(longs, shorts, strict=True))
    return Pace(difference / (2 * k), 3 * k, statistics.median(longs), x)


def pace(iterate: Iterate, seconds: float, warm_up: bool = True) -> Pace:
    """The median of (T(3k) - T(k)) / 2k, in about `seconds`.

    Without `warm_up`, for the slowest peer, one pair of runs may be all that there is time for.
    """
    if warm_up:
        iterate(3)
    k = 1
    for _ in range(3):
        found = _pace_from(k, iterate, seconds, least_pairs=3 if warm_up else 1)
        # A difference that is a small part of the run is mostly the noise of its fixed costs.
        if found.seconds * found.run_iterations > 0.3 * found.run_seconds:
            break
        k = found.run_iterations
    if found.seconds <= 0:
        raise Unavailable("more iterations took no longer than fewer: the machine is too busy")
    return found
