#!/usr/bin/env python3
"""Fails if a dependency cannot be used under a licence that is allowed here.

With --notices, it prints the dependencies' licences.
"""

import json
import re
import subprocess
import sys
from pathlib import Path
from typing import Any

PERMISSIVE = (
    "0BSD Apache-2.0 BSD-2-Clause BSD-3-Clause BSL-1.0 CDLA-Permissive-2.0 ISC MIT "
    "Unicode-3.0 Zlib"
)
# The Jabber crates are under MPL-2.0, which binds only changes to their own files.
ALLOWED = {*PERMISSIVE.split(), "MPL-2.0"}


def is_allowed(expression: str) -> bool:
    """Judges an SPDX expression, in which AND binds more tightly than OR."""
    bracket = re.search(r"\(([^()]*)\)", expression)
    if bracket:
        stand_in = "MIT" if is_allowed(bracket[1]) else "refused"
        return is_allowed(expression.replace(bracket[0], stand_in))
    for choice in re.split(" OR |/", expression):
        # An exception only ever grants more, so what follows WITH does not matter.
        licences = [
            term.split(" WITH ")[0].strip(" +") for term in choice.split(" AND ")
        ]
        if ALLOWED.issuperset(licences):
            return True
    return False


def dependencies() -> list[dict[str, Any]]:
    command = ["cargo", "metadata", "--format-version", "1", "--locked"]
    command += ["--filter-platform", "host-tuple"]
    done = subprocess.run(command, check=True, stdout=subprocess.PIPE)
    metadata = json.loads(done.stdout)
    return [package for package in metadata["packages"] if package["source"]]


def print_notices(packages: list[dict[str, Any]]) -> None:
    users: dict[str, list[str]] = {}
    for package in packages:
        name = f"{package['name']} {package['version']}"
        files = sorted(Path(package["manifest_path"]).parent.iterdir())
        print(name, package["license"], package["repository"] or "", sep="\t")
        for file in files:
            if file.is_file() and re.match("LICEN[CS]E|COPY|NOTICE", file.name.upper()):
                text = file.read_text(errors="replace")
                users.setdefault(text, []).append(name)
    for text, names in users.items():
        print(f"\n{'=' * 80}\n{', '.join(names)}\n\n{text}")


def main() -> None:
    packages = dependencies()
    refused = []
    for package in packages:
        if not is_allowed(package["license"] or ""):
            refused.append(f"{package['name']}: {package['license']}")
    if refused:
        raise SystemExit("\n".join(["These licences are not allowed:", *refused]))
    if "--notices" in sys.argv:
        print_notices(packages)


if __name__ == "__main__":
    main()
