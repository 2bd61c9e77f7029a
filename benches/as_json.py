"""The JSON equivalents of the workloads that quamina can express: patterns.jsonl and events.jsonl."""

import json
import re
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

EXPRESSIBLE = ("grid", "threshold", "text")
PLACES = {
    "event": [],
    "host": ["host"],
    "message": [],
    "jobs": ["ce", "jobs"],
    "fs": ["host", "filesystems", "fs"],
    "process": ["host", "processes", "process"],
}
STEP = re.compile(r"(\w+)((?:\[@[^\]]*\])+)")
TEST = re.compile(r'@(\w+)(>=|[=<>])"?([^"\]]*)')
TEXT = re.compile(r'(starts-with|contains)\(\.,"(.*)"\)')


def event(element: ElementTree.Element) -> Any:
    if element.text:
        return element.text
    fields: dict[str, Any] = {
        name: float(value) if re.fullmatch(r"[\d.]+", value) else value
        for name, value in element.attrib.items()
    }
    for child in element:
        if child.tag in ("fs", "process"):
            fields.setdefault(child.tag, []).append(event(child))
        else:
            fields[child.tag] = event(child)
    return fields


def pattern(xpath: str) -> dict[str, Any]:
    if text := TEXT.search(xpath):
        return {
            "message": [
                {"prefix": text[2]}
                if text[1] == "starts-with"
                else {"wildcard": f"*{text[2]}*"}
            ]
        }
    root: dict[str, Any] = {}
    for tag, tests in STEP.findall(xpath):
        fields = root
        for name in PLACES.get(tag, ["host", tag]):
            fields = fields.setdefault(name, {})
        for name, operator, value in TEST.findall(tests):
            if operator == "=":
                fields[name] = [value]
            else:
                fields.setdefault(name, [{"numeric": []}])[0]["numeric"] += [
                    operator,
                    float(value),
                ]
    return root


def write(folder: Path, events: int) -> None:
    patterns = map(pattern, (folder / "subs.txt").read_text().splitlines())
    documents = (
        event(ElementTree.fromstring(line))
        for line in (folder / "events.xml").read_text().splitlines()[:events]
    )
    for name, values in (("patterns.jsonl", patterns), ("events.jsonl", documents)):
        (folder / name).write_text(
            "".join(json.dumps(value, separators=(",", ":")) + "\n" for value in values)
        )
