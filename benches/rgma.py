"""R-GMA: batched inserts, and the query of chapter 8 of DataGrid's report."""

import json
import random
import statistics
from typing import Any

from loopback import Server, xsieve
from page import build, publish, table

ELEMENTS = 100_000
SITES = 100
BATCH = 1000
TABLES = {
    "CE": (
        "(CEId VARCHAR(64) PRIMARY KEY, Site VARCHAR(32), Processor VARCHAR(32), "
        "CPUs INTEGER, Status VARCHAR(16))"
    ),
    "CEVO": (
        "(CEId VARCHAR(64), Site VARCHAR(32), VO VARCHAR(32), PRIMARY KEY (CEId, VO))"
    ),
    "CESoftware": (
        "(CEId VARCHAR(64), Site VARCHAR(32), Package VARCHAR(32), "
        "PRIMARY KEY (CEId, Package))"
    ),
}
QUERY = (
    "SELECT C.CEId FROM CE C, CEVO V, CESoftware S "
    "WHERE V.CEId = C.CEId AND S.CEId = C.CEId\n"
    "    AND C.Processor = 'cpu{}' AND V.VO = 'vo{}' AND S.Package = 'package{}'"
)

Rows = dict[str, list[dict[str, Any]]]


def site_rows(site: int, dice: random.Random) -> Rows:
    ids = [f"ce{number}.site{site}.example.org" for number in range(ELEMENTS // SITES)]
    rows: Rows = {"CE": [], "CEVO": [], "CESoftware": []}
    for element in ids:
        processor = f"cpu{dice.randrange(10)}"
        rows["CE"].append(
            {
                "CEId": element,
                "Processor": processor,
                "CPUs": 64,
                "Status": "Production",
            }
        )
    for element in ids:
        for vo in dice.sample(range(10), 2):
            rows["CEVO"].append({"CEId": element, "VO": f"vo{vo}"})
    for element in ids:
        for package in dice.sample(range(20), 3):
            rows["CESoftware"].append({"CEId": element, "Package": f"package{package}"})
    return rows


def insert(server: Server, sites: list[Rows]) -> tuple[float, int]:
    """Returns the seconds that the inserts took, and the number of rows stored."""
    inserting = 0.0
    count = 0
    for site, rows in enumerate(sites):
        for name, columns in TABLES.items():
            spec = {
                "table": f"CREATE TABLE {name} {columns}",
                "where": f"Site = 'site{site}'",
            }
            producer = server.call("POST /producers", spec)
            route = f"POST /producers/{producer['id']}/rows"
            for first in range(0, len(rows[name]), BATCH):
                batch = rows[name][first : first + BATCH]
                body = json.dumps({"rows": batch}).encode()
                seconds, reply = server.timed(route, body)
                inserting += seconds
                count += reply["rows"]
    return inserting, count


def elements_with(sites: list[Rows], name: str, column: str, value: str) -> set[str]:
    found = set()
    for rows in sites:
        for row in rows[name]:
            if row[column] == value:
                found.add(row["CEId"])
    return found


def query(server: Server, sites: list[Rows], dice: random.Random) -> float:
    """Asks a random query, checks its answer, and returns its milliseconds."""
    cpu = dice.randrange(10)
    vo = dice.randrange(10)
    package = dice.randrange(20)
    seconds, reply = server.timed("POST /sql", {"sql": QUERY.format(cpu, vo, package)})
    expected = elements_with(sites, "CE", "Processor", f"cpu{cpu}")
    expected &= elements_with(sites, "CEVO", "VO", f"vo{vo}")
    expected &= elements_with(sites, "CESoftware", "Package", f"package{package}")
    if sorted(row[0] for row in reply["rows"]) != sorted(expected):
        raise SystemExit("the query gave a wrong answer")
    return 1000 * seconds


def main() -> None:
    build()
    dice = random.Random(8)
    sites = [site_rows(site, dice) for site in range(SITES)]
    with xsieve("[rgma]\ntimeout = '60s'") as server:
        inserting, count = insert(server, sites)
        first, _ = server.timed("POST /sql", {"sql": QUERY.format(0, 0, 0)})
        times = [query(server, sites, dice) for _ in range(21)]
    measured = [
        ["Measure", "Result"],
        ["Rows stored a second, on disk", f"**{count / inserting:,.0f}**"],
        [
            (
                f"The first query after those {count:,} rows, "
                "which copies them to the cache"
            ),
            f"{first:.1f} s",
        ],
        [
            "Rows a second, with that copy counted in",
            f"{count / (inserting + first):,.0f}",
        ],
        [
            "The query, over 100,000 computing elements",
            (
                f"median **{statistics.median(times):.0f} ms**, "
                f"longest {max(times):.0f} ms"
            ),
        ],
    ]
    publish("rgma", table(measured))


if __name__ == "__main__":
    main()
