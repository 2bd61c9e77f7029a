"""`xsieve convert` on a file of each format, and `xsieve match` on it and on its XML."""

import json
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from page import XSIEVE, build, publish, table

RECORDS = 40_000
SUBSCRIPTIONS = 100_000
MATCHED = ("json", "jsonl", "csv")
FORMATS: dict[str, tuple[str, Callable[[int], str], str]] = {
    "json": (
        "[",
        lambda n: f'{{"host": "wn{n}", "load": {n % 97}.5, "tags": ["a", "b"]}},',
        "{}]",
    ),
    "jsonl": (
        "",
        lambda n: f'{{"host": "wn{n}", "load": {n % 97}.5, "tags": ["a", "b"]}}\n',
        "",
    ),
    "csv": ("host;site;load;note\n", lambda n: f'wn{n};north;{n % 97},5;"a; b"\n', ""),
    "ldif": (
        "",
        lambda n: (
            f"dn: cn=wn{n},o=grid\n"
            "objectClass: GlueCE\n"
            f"GlueCEStateFreeCPUs: {n % 97}\n"
            "\n"
        ),
        "",
    ),
    "prometheus": (
        "",
        lambda n: f'node_load{{host="wn{n}",site="north"}} {n % 97}.5\n',
        "",
    ),
    "netlogger": (
        "",
        lambda n: f'ts=2026-01-05T12:00:00Z event=job.end id={n} note="a b"\n',
        "",
    ),
}


def measure(name: str, records: int) -> tuple[float, float]:
    """Returns the file's megabytes, and the least seconds of five runs."""
    head, record, tail = FORMATS[name]
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "input"
        times = []
        size = file.write_text(head + "".join(map(record, range(records))) + tail)
        for _ in range(5):
            start = time.perf_counter()
            limit = str(1 << 28)
            options = ["--format", name, "--max-bytes", limit]
            command = [str(XSIEVE), "convert", *options, str(file)]
            subprocess.run(
                command,
                check=True,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
            )
            times.append(time.perf_counter() - start)
    return size / 1e6, min(times)


def against_xml(name: str) -> float:
    """Returns the time of `match` on a file, as a multiple of that on its XML."""
    head, record, tail = FORMATS[name]
    subscriptions = [f"//*[host = 'wn{n}'][load > 50]" for n in range(SUBSCRIPTIONS)]
    with tempfile.TemporaryDirectory() as folder:

        def run(*arguments: str) -> subprocess.CompletedProcess[str]:
            command = [str(XSIEVE), *arguments, f"--max-bytes={1 << 28}"]
            return subprocess.run(
                command, cwd=folder, check=True, capture_output=True, text=True
            )

        def match(file: str) -> tuple[float, str]:
            done = run("match", "--subscriptions=subs", "--count", "--stats", file)
            stats = json.loads(done.stderr.splitlines()[-1])
            return stats["match_seconds"], done.stdout

        file = f"input.{name}"
        records = "".join(map(record, range(10 * RECORDS)))
        Path(folder, file).write_text(head + records + tail)
        Path(folder, "subs").write_text("\n".join(subscriptions))
        lines = run("convert", file).stdout.splitlines()
        Path(folder, "input.xml").write_text("".join(line.strip() for line in lines))

        runs = [(match(file), match("input.xml")) for _ in range(5)]
    ours, our_count = min(direct for direct, _ in runs)
    of_xml, xml_count = min(parsed for _, parsed in runs)
    if our_count != xml_count:
        raise SystemExit(f"{name} and its XML have different matches")
    return ours / of_xml


def main() -> None:
    build()
    rows = [["Format", "Size", "Time", "Ten times the records", "Ratio"]]
    rows[0].append("`match`, against its XML")
    for name in FORMATS:
        size, small = measure(name, RECORDS)
        _, large = measure(name, 10 * RECORDS)
        rows.append(
            [
                name,
                f"{size:.1f} MB",
                f"{1000 * small:.0f} ms",
                f"{1000 * large:.0f} ms",
                f"{large / small:.1f}",
                f"{against_xml(name):.2f} times" if name in MATCHED else "",
            ]
        )
    publish("formats", table(rows))


if __name__ == "__main__":
    main()
