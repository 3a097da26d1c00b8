"""Runs Sundog and its peers in turns, and works out the ratios."""

import os
import re
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

Figures = dict[str, tuple[float, str]]  # a value and its unit, by name
Reader = Callable[[str, float], Figures]  # from a run's output, and the seconds that it took
Word = str | int | Path

LIMIT_SECONDS = 300


def named_lines(output: str, _seconds: float) -> Figures:
    lines = re.findall(r"^(\w+) ([\d.]+) (us|ms|GB/s)$", output, re.MULTILINE)
    return {name: (float(value), unit) for name, value, unit in lines}


@dataclass
class Command:
    words: Sequence[Word]
    settings: dict[str, str] = field(default_factory=dict)

    def run(self) -> str:
        """Every benchmark checks its data, so a failure of any ends the comparison."""
        words = ["timeout", str(LIMIT_SECONDS), *map(str, self.words)]
        done = subprocess.run(
            words, env=os.environ | self.settings, capture_output=True, text=True, check=False
        )
        if done.returncode != 0:
            sys.exit(f"{' '.join(words)}: status {done.returncode}\n{done.stdout}{done.stderr}")
        return done.stdout

    def measure(self, read: Reader) -> Figures:
        start = time.perf_counter()
        output = self.run()
        return read(output, time.perf_counter() - start)


@dataclass
class Row:
    pes: int
    name: str
    unit: str
    ours: float
    theirs: float
    ratio: float  # above 1 if Sundog is faster
    forced: float | None = None  # Sundog's figure on its path for several GPUs


@dataclass
class Match:
    pes: int
    ours: Command
    peers: Sequence[Command]
    read: Reader = named_lines
    forced: Command | None = None
    mean: str | None = None  # the name of one more row, with the geometric means of the others
    in_graph: Command | None = None  # `ours` in another mode, of which the better counts

    def play(self, rounds: int) -> list[Row]:
        rows = list(self.lines(rounds))
        if self.mean:
            columns = zip(*((row.ours, row.theirs, row.ratio) for row in rows), strict=True)
            ours, theirs, ratio = map(statistics.geometric_mean, columns)
            rows.append(Row(self.pes, self.mean, rows[0].unit, ours, theirs, ratio))
        return rows

    def lines(self, rounds: int) -> Iterator[Row]:
        """A machine's speed drifts, so a ratio is the median over rounds, each with its best peer."""
        own = [self.ours, self.in_graph] if self.in_graph else [self.ours]
        runs, forced = [], []
        for _ in range(rounds):
            runs.append([each.measure(self.read) for each in (*own, *self.peers)])
            if self.forced:
                forced.append(self.forced.measure(self.read))
        for name, (_, unit) in runs[0][0].items():
            if not all(name in figures for figures in runs[0]):
                continue
            is_rate = unit == "GB/s"
            best = max if is_rate else min
            mine = [best(figures[name][0] for figures in run[: len(own)]) for run in runs]
            theirs = [best(figures[name][0] for figures in run[len(own) :]) for run in runs]
            ratios = [a / b if is_rate else b / a for a, b in zip(mine, theirs, strict=True)]
            row = Row(self.pes, name, unit, *map(statistics.median, (mine, theirs, ratios)))
            if forced:
                row.forced = statistics.median(figures[name][0] for figures in forced)
            yield row
