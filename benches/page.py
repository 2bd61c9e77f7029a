"""What the benchmarks share: building, and rewriting their part of docs/performance.md."""

import re
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
XSIEVE = ROOT / "target/release/xsieve"


def build(*arguments: str) -> None:
    subprocess.run(
        ["cargo", "build", "--release", "--quiet", *arguments], cwd=ROOT, check=True
    )


def table(rows: list[list[str]]) -> str:
    return "".join(
        f"| {' | '.join(row)} |\n"
        for row in [rows[0], ["---"] * len(rows[0]), *rows[1:]]
    )


def publish(name: str, text: str) -> None:
    """Replaces what stands between `<!-- name -->` and `<!-- /name -->`."""
    page = ROOT / "docs/performance.md"
    section = re.compile(f"<!-- {name} -->.*<!-- /{name} -->", re.DOTALL)
    page.write_text(
        section.sub(
            lambda _: f"<!-- {name} -->\n{text}<!-- /{name} -->", page.read_text()
        )
    )
    print(text)
