"""Reads [[document, [expression, ...]], ...] as JSON, and prints libxml2's answers."""

import json
import sys

from lxml import etree


def answers(xml, expressions):
    parser = etree.XMLParser(
        resolve_entities=True, attribute_defaults=True, no_network=True
    )
    try:
        tree = etree.fromstring(xml.encode(), parser).getroottree()
    except etree.XMLSyntaxError:
        return None
    return [
        tree.xpath(f"string({expression})", namespaces={"p": "urn:p"})
        for expression in expressions
    ]


json.dump([answers(*case) for case in json.load(sys.stdin)], sys.stdout)
