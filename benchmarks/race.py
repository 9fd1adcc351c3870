"""Times a job beside its peers in one run, and checks that the answers are equal."""

import subprocess
import sys
from dataclasses import dataclass
from functools import partial
from time import perf_counter, sleep

import numpy as np
from threadpoolctl import threadpool_limits


@dataclass(frozen=True)
class Timed:
    """An answer with the seconds that it took, for a peer that times itself."""

    answer: object
    seconds: float


def in_r(data, setup, work, answer, folder):
    """Runs `work` on the table `d` in R, timing neither the start nor the reading."""
    data.to_csv(folder / "r.csv", index=False)
    script = f"""suppressMessages({{{setup}}}); d <- read.csv("{folder / "r.csv"}"); set.seed(1)
        t <- system.time(capture.output({{{work}}}))[["elapsed"]]; cat(t, sprintf("%.17g",
        {answer}))"""

    def run():
        printed = subprocess.run(
            ["Rscript", "-e", script], capture_output=True, text=True, check=True
        )
        seconds, *values = map(float, printed.stdout.split())
        return Timed(np.squeeze(values), seconds)

    return run


def best_time(work, budget=1.5, most=25):
    """The answer and the least time, from as many runs as fit in the budget. A first run of under
    three seconds always gets a second, since fresh memory and imports slow it."""
    sleep(min(0.2, budget / 4))  # lets the threads of the last BLAS library go idle
    times, began = [], perf_counter()
    while len(times) < most and perf_counter() - began < (budget if times[1:] else max(budget, 3)):
        start = perf_counter()
        answer = work()
        times.append(answer.seconds if isinstance(answer, Timed) else perf_counter() - start)
    return getattr(answer, "answer", answer), min(times)


def peer_time(work, budget=1.5):
    """On one thread or on all, whichever is faster: NumPy's and SciPy's threads can collide."""
    on_all = best_time(work, budget / 2)
    if on_all[1] > 5:
        return on_all
    with threadpool_limits(1):
        return min(on_all, best_time(work, budget / 2), key=lambda timed: timed[1])


def seconds_of(*words, budget=2):
    """Of a whole Python process with these arguments."""
    command = [sys.executable, *map(str, words)]
    return best_time(partial(subprocess.run, command, check=True, capture_output=True), budget)[1]


def duration(seconds):
    return f"{seconds:.3g} s" if seconds >= 1 else f"{1000 * seconds:.3g} ms"


def times(ratio):
    return f"{ratio:,.0f}×" if ratio >= 9.95 else f"{ratio:.1f}×" if ratio >= 1 else f"{ratio:.2f}×"


HEADER = (
    "| Job | trueerror | Peer | Its time | Speed-up | Answers differ by "
    "|\n|---|--:|---|--:|--:|--:|"
)


def race(job, ours, peers, tolerance=1e-8):
    """Prints a row for each peer. A peer may be paired with a tolerance of its own, as one that
    draws its own resamples must be. One that answers None is a yardstick, not a rival."""
    mine, seconds = best_time(ours)
    first = f"| {job} | {duration(seconds)} "
    for name, peer in peers.items():
        work, allowed = peer if isinstance(peer, tuple) else (peer, tolerance)
        theirs, their_seconds = peer_time(work)
        gap = "–"
        if theirs is not None:
            theirs = np.atleast_1d(theirs)
            differences = np.abs(np.atleast_1d(mine)[: len(theirs)] / theirs - 1)
            assert differences.max() <= allowed, f"{job}: {mine} against {name}'s {theirs}"
            gap = f"{differences.max():.0e}"
        print(
            (
                f"{first}| {name} | {duration(their_seconds)} | "
                f"{times(their_seconds / seconds)} | {gap} |"
            ),
            flush=True,
        )
        first = "| | "
