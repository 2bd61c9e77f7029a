#!/usr/bin/env python3
"""Fails if a dependency cannot be used under a licence that is allowed here. With --notices, prints their licences."""

import json
import re
import subprocess
import sys
from pathlib import Path
from typing import Any

PERMISSIVE = "0BSD Apache-2.0 BSD-2-Clause BSD-3-Clause BSL-1.0 CDLA-Permissive-2.0 ISC MIT Unicode-3.0 Zlib"
# The Jabber crates are under MPL-2.0, which binds only changes to their own files.
ALLOWED = {*PERMISSIVE.split(), "MPL-2.0"}


def is_allowed(expression: str) -> bool:
    """Of SPDX, in which AND binds more tightly than OR. An exception only ever grants more."""
    if inner := re.search(r"\(([^()]*)\)", expression):
        return is_allowed(
            expression.replace(inner[0], "MIT" if is_allowed(inner[1]) else "refused")
        )
    choices = (choice.split(" AND ") for choice in re.split(" OR |/", expression))
    return any(
        all(own.split(" WITH ")[0].strip(" +") in ALLOWED for own in choice)
        for choice in choices
    )


def dependencies() -> list[dict[str, Any]]:
    command = [
        "cargo",
        "metadata",
        "--format-version",
        "1",
        "--locked",
        "--filter-platform",
        "host-tuple",
    ]
    metadata = json.loads(
        subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout
    )
    return [package for package in metadata["packages"] if package["source"]]


def print_notices(packages: list[dict[str, Any]]) -> None:
    users: dict[str, list[str]] = {}
    for package in packages:
        name, files = (
            f"{package['name']} {package['version']}",
            sorted(Path(package["manifest_path"]).parent.iterdir()),
        )
        print(name, package["license"], package["repository"] or "", sep="\t")
        for file in files:
            if file.is_file() and re.match("LICEN[CS]E|COPY|NOTICE", file.name.upper()):
                users.setdefault(file.read_text(errors="replace"), []).append(name)
    for text, names in users.items():
        print(f"\n{'=' * 80}\n{', '.join(names)}\n\n{text}")


def main() -> None:
    packages = dependencies()
    if refused := [
        f"{own['name']}: {own['license']}"
        for own in packages
        if not is_allowed(own["license"] or "")
    ]:
        raise SystemExit("\n".join(["These licences are not allowed:", *refused]))
    if "--notices" in sys.argv:
        print_notices(packages)


if __name__ == "__main__":
    main()
