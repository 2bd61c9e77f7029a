#!/usr/bin/env python3
"""Measures the filter beside the floor, libxml2 and quamina.

It checks that they agree, and updates the manual.

It needs Linux, a C compiler, libxml2-dev and matplotlib, an otherwise idle machine,
and about 20 minutes.
"""

import hashlib
import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import as_json
from matplotlib import pyplot
from page import ROOT, XSIEVE, build, publish, table

Figures = dict[str, Any]
SIZES = (1_000, 10_000, 100_000, 1_000_000)
# `structure` has too few distinct paths for a million.
WORKLOADS = {
    "grid": SIZES,
    "threshold": SIZES,
    "two-values": SIZES,
    "text": SIZES,
    "name-value": SIZES,
    "structure": SIZES[:3],
}
EVENTS = 28_000
RIVAL_SECONDS = 60


def run(*command: str | Path, timeout: int | None = None) -> Figures:
    done = subprocess.run(command, stdout=subprocess.PIPE, check=True, timeout=timeout)
    figures: Figures = json.loads(done.stdout)
    return figures


def agree(ours: Figures, theirs: Figures, name: str) -> Figures:
    # The slower engines answer for only the first of the events.
    pairs = zip(ours["answers"], theirs["answers"], strict=False)
    differ = any(our_answer != their_answer for our_answer, their_answer in pairs)
    if differ or not theirs["answers"]:
        raise SystemExit(f"xsieve and {name} disagree")
    return theirs


def measure(
    work: Path, workload: str, size: int, with_rival: bool
) -> dict[str, Figures]:
    folder = work / f"{workload}-{size}"
    generate = [
        sys.executable,
        ROOT / "benches/gen.py",
        workload,
        f"--subs={size}",
        f"--events={EVENTS}",
        f"--out={folder}",
    ]
    subprocess.run(list(map(str, generate)), check=True)
    ours = run(work / "benches", "match", folder)
    events = str(min(200, max(5, 2_000_000 // size)))
    libxml2 = run(work / "libxml2", folder / "subs.txt", folder / "events.xml", events)
    engines = {"xsieve": ours, "libxml2": agree(ours, libxml2, "libxml2")}
    if with_rival:
        as_json.write(folder, 2_000)
        try:
            rival = run(work / "benches", "quamina", folder, timeout=RIVAL_SECONDS)
            engines["quamina"] = agree(ours, rival, "quamina")
        except (subprocess.TimeoutExpired, subprocess.CalledProcessError) as error:
            print(error, file=sys.stderr)
    return engines


def row(workload: str, size: int, engines: dict[str, Figures]) -> list[str]:
    def cost(figures: Figures) -> str:
        return f"{figures['build_seconds']:.2f} s, {figures['bytes'] / 1e6:,.0f} MB"

    ours = engines["xsieve"]
    rival = engines.get("quamina")
    absent = "did not finish" if workload in as_json.EXPRESSIBLE else "cannot express"
    return [
        workload,
        f"{size:,}",
        f"{ours['matches']:,.1f}",
        f"{ours['floor_seconds'] * 1e6:.1f}",
        f"**{ours['seconds'] * 1e6:.1f}**",
        f"**{ours['seconds'] / ours['floor_seconds']:.1f}**",
        f"{ours['cold_seconds'] * 1e6:,.1f}",
        f"{engines['libxml2']['seconds'] * 1e6:,.0f}",
        f"{rival['seconds'] * 1e6:,.1f}" if rival else absent,
        cost(ours),
        cost(rival) if rival else "",
    ]


def plot(results: dict[tuple[str, int], dict[str, Figures]]) -> None:
    pyplot.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "xsieve"})
    figure, panels = pyplot.subplots(
        1, len(WORKLOADS), figsize=(15, 3.2), sharey=True, layout="constrained"
    )
    lines = (
        ("libxml2", "libxml2", "seconds", "C1o-"),
        ("quamina", "quamina", "seconds", "C2o-"),
        ("xsieve", "xsieve", "seconds", "C0o-"),
        ("floor", "xsieve", "floor_seconds", "k:"),
    )
    for panel, (workload, sizes) in zip(panels, WORKLOADS.items(), strict=True):
        for label, engine, field, style in lines:
            measured = [size for size in sizes if engine in results[workload, size]]
            runs = [results[workload, size][engine] for size in measured]
            microseconds = [figures[field] * 1e6 for figures in runs]
            panel.loglog(measured, microseconds, style, label=label)
        panel.set(title=workload, xlabel="subscriptions")
    panels[0].set_ylabel("µs per event")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside right center")
    figure.savefig(ROOT / "docs/images/matching.svg", metadata={"Date": None})


def thread_gain(work: Path, folder: Path, xml: str, *options: str) -> float:
    events = work / "many.xml"
    events.write_text(xml)
    digests = set()

    def seconds(threads: int) -> float:
        command = [
            work / "xsieve",
            "match",
            "--subscriptions",
            folder / "subs.txt",
            "--json",
            "--stats",
            f"--threads={threads}",
            *options,
            events,
        ]
        with tempfile.TemporaryFile() as output:
            stats = subprocess.run(
                list(map(str, command)),
                stdout=output,
                stderr=subprocess.PIPE,
                check=True,
            ).stderr
            output.seek(0)
            digests.add(hashlib.sha256(output.read()).digest())
        return float(json.loads(stats)["match_seconds"])

    # A run that gets memory which the virtual machine has never touched takes far longer.
    times: dict[int, list[float]] = {1: [], 2: []}
    for threads in (1, 2, 2, 1) * 4:
        times[threads].append(seconds(threads))
    gain = min(times[1]) / min(times[2])
    if len(digests) > 1:
        raise SystemExit("the output depends on the number of threads")
    return gain


def others(work: Path) -> list[list[str]]:
    one = run(work / "benches", "one-document", work / "name-value-100000")
    churn = run(work / "benches", "churn", work / "grid-1000000")
    grid = work / "grid-100000"
    on_many = thread_gain(work, grid, (grid / "events.xml").read_text() * 5)
    name_value = work / "name-value-100000"
    cluster = f"<CLUSTER>{(name_value / 'events.xml').read_text()}</CLUSTER>"
    on_one = thread_gain(work, name_value, cluster, "--split=/CLUSTER/*")
    return [
        ["Measure", "Result"],
        [
            (
                "10,000 `name-value` records in one document, "
                "against the same as separate documents"
            ),
            f"{one['together_seconds'] / one['separate_seconds']:.2f} times the time",
        ],
        [
            (
                "Adding or removing one of a million `grid` subscriptions, "
                "and handing the change to a matching thread"
            ),
            (
                f"{churn['change_seconds'] * 1e6:.0f} µs; "
                f"that thread matches {churn['events_per_second']:,.0f} events a "
                "second meanwhile"
            ),
        ],
        [
            (
                "Resident memory of that million, "
                "when loaded and after all were replaced three times"
            ),
            (
                f"{churn['loaded_bytes'] / 1e6:.0f} MB, "
                f"{churn['churned_bytes'] / 1e6:.0f} MB"
            ),
        ],
        [
            (
                "`xsieve match --json --threads 2` against one thread (`grid`, "
                "100,000; least of 8)"
            ),
            f"{on_many:.2f} times the throughput",
        ],
        [
            "The same on one document of 28,000 records (`name-value`, 100,000)",
            f"{on_one:.2f} times the throughput",
        ],
    ]


def main() -> None:
    build(
        "-p", "xsieve", "-p", "xsieve-benches", "--features", "xsieve-benches/quamina"
    )
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        shutil.copy(XSIEVE, work / "xsieve")
        shutil.copy(XSIEVE.with_name("xsieve-benches"), work / "benches")
        flags = subprocess.check_output(
            ["xml2-config", "--cflags", "--libs"], text=True
        ).split()
        compile_loop = [
            "cc",
            "-O2",
            "-Wall",
            "-Werror",
            str(ROOT / "benches/libxml2_loop.c"),
            "-o",
            str(work / "libxml2"),
        ]
        subprocess.run(compile_loop + flags, check=True)
        results = {}
        for workload, sizes in WORKLOADS.items():
            with_rival = workload in as_json.EXPRESSIBLE
            for size in sizes:
                results[workload, size] = measure(work, workload, size, with_rival)
                with_rival = "quamina" in results[workload, size]
                print(*row(workload, size, results[workload, size]), file=sys.stderr)
        heading = [
            "Workload",
            "Subscriptions",
            "Matches per event",
            "Floor, µs",
            "xsieve, µs",
            "Floors",
            "Cold, µs",
            "libxml2, µs",
            "quamina, µs",
            "xsieve build",
            "quamina build",
        ]
        rows = [
            row(workload, size, engines)
            for (workload, size), engines in results.items()
        ]
        publish("matching", f"{table([heading, *rows])}\n{table(others(work))}")
        plot(results)


if __name__ == "__main__":
    main()
