"""Writes a suite's figures as a Markdown table, between two marks in docs/performance.md."""

import re
import subprocess
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from contest import Row

PES = 4  # whose times a table shows, where a suite runs with several numbers of PEs
ON_CPUS = ("cpu", "tcp", "stencil_on_cpus")
Cells = list[str]


class Targets:
    """A line of the file is a name, with `@PEs` if it is for that many alone, and the least ratio."""

    def __init__(self, suite: str | None) -> None:
        folder = Path(__file__).parent / "targets"
        text = (folder / suite.partition("_")[0]).read_text() if suite else ""
        pairs = (line.split() for line in text.splitlines() if line[:1] != "#")
        self.ratios = {name: float(ratio) for name, ratio in pairs}

    def of(self, row: Row) -> float | None:
        return self.ratios.get(f"{row.name}@{row.pes}", self.ratios.get(row.name))

    def ratio_cell(self, row: Row) -> str:
        return f"*{figure(row.ratio)}*" if row.ratio < (self.of(row) or 0) else figure(row.ratio)

    def cell(self, row: Row) -> str:
        return f"{target:g}" if (target := self.of(row)) else ""


def figure(value: float | None) -> str:
    if value is None:
        return ""
    return f"{value:,.0f}" if value >= 99.95 else f"{value:#.3g}"


def by_line(rows: Sequence[Row], targets: Targets) -> Iterator[Cells]:
    yield ["Line", "PEs", "Unit", "Sundog", "Peer", "Ratio", "Target"]
    for row in rows:
        ratio = targets.ratio_cell(row), targets.cell(row)
        yield [f"`{row.name}`", str(row.pes), row.unit, figure(row.ours), figure(row.theirs), *ratio]


def by_pes(rows: Sequence[Row], targets: Targets, is_sweep: bool) -> Iterator[Cells]:
    """Of a sweep over sizes it shows only the lines with a target, and each call's least ratio."""
    counts = sorted({row.pes for row in rows})
    found = {(row.name, row.pes): row for row in rows}
    shown = PES if PES in counts else counts[0]
    ratio_heads = [f"Ratio, {pes} PEs" for pes in counts]
    last_head = "Least" if is_sweep else "Forced"
    yield ["Line", "Unit", f"Sundog, {shown} PEs", "Peer", *ratio_heads, "Target", last_head]
    for row in rows:
        if row.pes != shown or (is_sweep and not targets.of(row)):
            continue
        others = (found.get((row.name, pes)) for pes in counts)
        ratios = [targets.ratio_cell(other) if other else "" for other in others]
        sizes = (each.ratio for each in rows if re.fullmatch(rf"{row.name}_\d+", each.name))
        last = figure(min(sizes, default=None) if is_sweep else row.forced)
        times = figure(row.ours), figure(row.theirs)
        yield [f"`{row.name}`", row.unit, *times, *ratios, targets.cell(row), last]


def processor(suite: str) -> str:
    if suite in ON_CPUS:
        models = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
        return f"{len(models)} cores: {models[0]}" if models else "a CPU"
    query = ["nvidia-smi", "--query-gpu=name", "--format=csv,noheader"]
    return "one " + subprocess.check_output(query, text=True).splitlines()[0]


def table(suite: str, rows: Sequence[Row]) -> str:
    targets = Targets(suite)
    is_wide = suite in ("nvshmem", "nccl")
    head, *body = by_pes(rows, targets, suite == "nccl") if is_wide else by_line(rows, targets)
    return "".join(f"| {' | '.join(cells)} |\n" for cells in (head, ["---"] * len(head), *body))


def replace(doc: Path, suite: str, rows: Sequence[Row]) -> None:
    start, end = f"<!-- make bench: {suite} -->\n", "<!-- end -->\n"
    before, has_start, rest = doc.read_text().partition(start)
    _, has_end, after = rest.partition(end)
    if not has_start or not has_end:
        sys.exit(f"{doc} has no place for this table; add the lines {start.strip()} and {end.strip()}")
    text = f"{table(suite, rows)}\nMeasured on {processor(suite)}.\n"
    doc.write_text(before + start + text + end + after)
