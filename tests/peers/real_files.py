"""The public monitoring documents, and the tables that describe them."""

import csv
import re

from brokers import REAL
from lxml import etree


def rows(name):
    lines = (REAL / name).read_text().splitlines()
    return list(csv.DictReader(lines, delimiter="\t", quoting=csv.QUOTE_NONE))


def documents(name):
    """Yields a file's documents without namespaces.

    They are removed because libxml2 knows only the strict rule.
    """
    data = (REAL / name).read_bytes()
    parts = [data]
    if "concatenated" in name:
        parts = re.findall(rb"<Event\b.*?</Event>", data, re.DOTALL)
    for part in parts:
        root = etree.fromstring(part)
        for element in root.iter(etree.Element):
            element.tag = etree.QName(element).localname
        yield root.getroottree()
