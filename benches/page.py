"""Builds xsieve for a benchmark, and rewrites its part of docs/performance.md."""

import re
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
XSIEVE = ROOT / "target/release/xsieve"

Rows = list[list[str]]


def build(*arguments: str) -> None:
    subprocess.run(
        ["cargo", "build", "--release", "--quiet", *arguments], cwd=ROOT, check=True
    )


def table(rows: Rows) -> str:
    heading, *body = rows
    rule = ["---"] * len(heading)
    return "".join(f"| {' | '.join(row)} |\n" for row in [heading, rule, *body])


def publish(name: str, text: str) -> None:
    """Replaces what stands between `<!-- name -->` and `<!-- /name -->`."""
    page = ROOT / "docs/performance.md"
    section = re.compile(f"<!-- {name} -->.*<!-- /{name} -->", re.DOTALL)
    replacement = f"<!-- {name} -->\n{text}<!-- /{name} -->"
    # Given as a string, the replacement would have its backslashes interpreted.
    page.write_text(section.sub(lambda _: replacement, page.read_text()))
    print(text)


def run_measures(section: str, measures: list[Callable[[], Rows]]) -> None:
    """Prints the measures that the command line names, or else publishes them all."""
    if sys.argv[1:]:
        by_name = {measure.__name__: measure for measure in measures}
        for name in sys.argv[1:]:
            print(*by_name[name](), sep="\n", flush=True)
        return

    build()
    rows = [["Measure", "Result"]]
    for measure in measures:
        rows += measure()
    publish(section, table(rows))
