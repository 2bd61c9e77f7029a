"""Writes the workloads that quamina can express as patterns.jsonl and events.jsonl."""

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
    fields: dict[str, Any] = {}
    for name, value in element.attrib.items():
        is_number = re.fullmatch(r"[\d.]+", value)
        fields[name] = float(value) if is_number else value
    for child in element:
        if child.tag in ("fs", "process"):
            fields.setdefault(child.tag, []).append(event(child))
        else:
            fields[child.tag] = event(child)
    return fields


def pattern(xpath: str) -> dict[str, Any]:
    text = TEXT.search(xpath)
    if text:
        function, words = text.groups()
        if function == "starts-with":
            return {"message": [{"prefix": words}]}
        return {"message": [{"wildcard": f"*{words}*"}]}
    root: dict[str, Any] = {}
    for tag, tests in STEP.findall(xpath):
        fields = root
        for name in PLACES.get(tag, ["host", tag]):
            fields = fields.setdefault(name, {})
        for name, operator, value in TEST.findall(tests):
            if operator == "=":
                fields[name] = [value]
            else:
                [bounds] = fields.setdefault(name, [{"numeric": []}])
                bounds["numeric"] += [operator, float(value)]
    return root


def write_lines(file: Path, values: list[Any]) -> None:
    lines = [json.dumps(value, separators=(",", ":")) + "\n" for value in values]
    file.write_text("".join(lines))


def write(folder: Path, events: int) -> None:
    xpaths = (folder / "subs.txt").read_text().splitlines()
    write_lines(folder / "patterns.jsonl", [pattern(xpath) for xpath in xpaths])
    lines = (folder / "events.xml").read_text().splitlines()[:events]
    documents = [event(ElementTree.fromstring(line)) for line in lines]
    write_lines(folder / "events.jsonl", documents)
