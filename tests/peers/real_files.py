"""The public monitoring documents, and the tables that describe them."""

import csv
import re

from brokers import REAL
from lxml import etree


def rows(name):
    return list(
        csv.DictReader(
            (REAL / name).read_text().splitlines(),
            delimiter="\t",
            quoting=csv.QUOTE_NONE,
        )
    )


def documents(name):
    """Without namespaces, as libxml2 knows only the strict rule."""
    data = (REAL / name).read_bytes()
    for part in (
        re.findall(rb"<Event\b.*?</Event>", data, re.DOTALL)
        if "concatenated" in name
        else [data]
    ):
        root = etree.fromstring(part)
        for element in root.iter(etree.Element):
            element.tag = etree.QName(element).localname
        yield root.getroottree()
