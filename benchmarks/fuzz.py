"""Fuzzes the hub's parsers: `PYTHONPATH=. python benchmarks/fuzz.py [--seconds S] [--seed N] [TARGET…]`.

Half of each target's time goes to its properties in tests/fuzz/, and half to a search for text that is slow to read.
"""

import argparse
import itertools
import logging
import random
import signal
import sys
import time
import traceback
from contextlib import contextmanager

from hypothesis import HealthCheck, Phase, given, seed, settings

from tests.fuzz.dialects import DIALECTS
from tests.fuzz.readers import READERS
from tests.fuzz.target import AWKWARD, framed

TARGETS = READERS | DIALECTS
BATCH = 200
SIZES = (1_000, 4_000, 16_000, 64_000, 256_000, 1_024_000)
MEASURABLE, SLOW, HUNG = 0.001, 0.7, 4
"""Seconds of CPU."""
LEVEL, STEEP = 1.3, 2.2
"""How many times as much a character costs in a text four times as long. For quadratic time it is 4."""


class Hung(BaseException):
    """No parser may catch it."""


@contextmanager
def cpu_limit(seconds):
    def stop(*_):
        raise Hung

    signal.signal(signal.SIGVTALRM, stop)
    signal.setitimer(signal.ITIMER_VIRTUAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)


def broken_properties(target, seconds, dice):
    """The number of texts tried, and the shortest text for each place at which one failed."""
    tried, faults, end = 0, {}, time.process_time() + seconds

    def attempt(text):
        nonlocal tried
        tried += 1
        try:
            with cpu_limit(HUNG):
                target.holds_for(text)
        except (Exception, Hung) as error:
            place = traceback.extract_tb(error.__traceback__)[-1]
            kind = f"{type(error).__name__} in {place.name}, line {place.lineno}"
            faults[kind] = min(faults.get(kind, text), text, key=len)

    batch = settings(max_examples=BATCH, database=None, deadline=None, phases=[Phase.generate])
    while time.process_time() < end:
        test = given(target.texts)(lambda text: attempt(text))
        seed(dice.getrandbits(32))(settings(batch, suppress_health_check=list(HealthCheck))(test))()
    return tried, [f"{kind}: {text!r}" for kind, text in faults.items()]


def growth_fault(target, frame, unit):
    """Repeats the unit more and more, for as long as the cost of a character rises or is too small to judge."""
    cost = rise = None
    for size in sorted({min(size, target.longest - len(frame)) for size in SIZES}):
        text = framed(frame, unit * (size // len(unit.encode()) // frame.count("…")))
        start = time.process_time()
        try:
            with cpu_limit(HUNG):
                target.read_or_refuse(text)
        except (Exception, Hung) as error:
            return f"{type(error).__name__} at {size:,} bytes"
        seconds = time.process_time() - start
        cost, rise = seconds / size, cost and seconds / size / cost
        if seconds > SLOW or (rise and rise < LEVEL and seconds > MEASURABLE):
            break
    return f"{seconds:.1f} s at {size:,} bytes" if seconds > SLOW and rise and rise > STEEP else None


def slow_texts(target, seconds, dice):
    """Each piece alone is tried first, and then pairs."""
    pieces, end = target.pieces + AWKWARD, time.process_time() + seconds
    singles = list(itertools.product(target.frames, pieces))
    dice.shuffle(singles)
    pairs = iter(lambda: (dice.choice(target.frames), "".join(dice.choices(pieces, k=2))), None)
    tried, faults = 0, []
    for frame, unit in itertools.takewhile(lambda _: time.process_time() < end, itertools.chain(singles, pairs)):
        tried += 1
        # A busy machine can make one reading slow, so a fault must show twice.
        if growth_fault(target, frame, unit) and (fault := growth_fault(target, frame, unit)):
            faults.append(f"{fault}: {unit!r} repeated in {frame!r}")
    return tried, faults


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*", metavar="TARGET", help=f"Default: {', '.join(TARGETS)}")
    parser.add_argument("--seconds", type=float, default=4, help="of CPU, for each target")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    if unknown := set(options.targets) - set(TARGETS):
        parser.error(f"There is no target {unknown.pop()}. Choose from: {', '.join(TARGETS)}.")
    logging.disable()
    found = 0
    for name in options.targets or TARGETS:
        texts, broken = broken_properties(TARGETS[name], options.seconds / 2, random.Random(options.seed))
        patterns, slow = slow_texts(TARGETS[name], options.seconds / 2, random.Random(options.seed))
        print(f"{name}: {texts:,} texts, {patterns:,} repeated patterns", *broken, *slow, sep="\n  ", flush=True)
        found += len(broken) + len(slow)
    print(f"Faults: {found}")
    return bool(found)


if __name__ == "__main__":
    sys.exit(main())
