"""R-GMA: batched inserts, and the query of chapter 8 of DataGrid's report."""

import json
import random
import statistics
from typing import Any

from loopback import xsieve
from page import build, publish, table

ELEMENTS, SITES, BATCH = 100_000, 100, 1000
TABLES = {
    "CE": "(CEId VARCHAR(64) PRIMARY KEY, Site VARCHAR(32), Processor VARCHAR(32), CPUs INTEGER, Status VARCHAR(16))",
    "CEVO": "(CEId VARCHAR(64), Site VARCHAR(32), VO VARCHAR(32), PRIMARY KEY (CEId, VO))",
    "CESoftware": "(CEId VARCHAR(64), Site VARCHAR(32), Package VARCHAR(32), PRIMARY KEY (CEId, Package))",
}
QUERY = """SELECT C.CEId FROM CE C, CEVO V, CESoftware S WHERE V.CEId = C.CEId AND S.CEId = C.CEId
    AND C.Processor = 'cpu{}' AND V.VO = 'vo{}' AND S.Package = 'package{}'"""

Rows = dict[str, list[dict[str, Any]]]


def site_rows(site: int, dice: random.Random) -> Rows:
    ids = [f"ce{number}.site{site}.example.org" for number in range(ELEMENTS // SITES)]
    return {
        "CE": [
            {
                "CEId": own,
                "Processor": f"cpu{dice.randrange(10)}",
                "CPUs": 64,
                "Status": "Production",
            }
            for own in ids
        ],
        "CEVO": [
            {"CEId": own, "VO": f"vo{vo}"}
            for own in ids
            for vo in dice.sample(range(10), 2)
        ],
        "CESoftware": [
            {"CEId": own, "Package": f"package{n}"}
            for own in ids
            for n in dice.sample(range(20), 3)
        ],
    }


def main() -> None:
    build()
    dice = random.Random(8)
    sites = [site_rows(site, dice) for site in range(SITES)]
    with xsieve("[rgma]\ntimeout = '60s'") as server:
        inserting, count = 0.0, 0
        for site, rows in enumerate(sites):
            for name, columns in TABLES.items():
                spec = {
                    "table": f"CREATE TABLE {name} {columns}",
                    "where": f"Site = 'site{site}'",
                }
                route = (
                    f"POST /producers/{server.call('POST /producers', spec)['id']}/rows"
                )
                for at in range(0, len(rows[name]), BATCH):
                    seconds, reply = server.timed(
                        route,
                        json.dumps({"rows": rows[name][at : at + BATCH]}).encode(),
                    )
                    inserting, count = inserting + seconds, count + reply["rows"]
        first, _ = server.timed("POST /sql", {"sql": QUERY.format(0, 0, 0)})
        times = []
        for _ in range(21):
            cpu, vo, package = (
                dice.randrange(10),
                dice.randrange(10),
                dice.randrange(20),
            )
            seconds, reply = server.timed(
                "POST /sql", {"sql": QUERY.format(cpu, vo, package)}
            )
            tests = [
                ("CE", "Processor", f"cpu{cpu}"),
                ("CEVO", "VO", f"vo{vo}"),
                ("CESoftware", "Package", f"package{package}"),
            ]
            found = [
                {
                    row["CEId"]
                    for rows in sites
                    for row in rows[name]
                    if row[column] == value
                }
                for name, column, value in tests
            ]
            if sorted(row[0] for row in reply["rows"]) != sorted(
                set.intersection(*found)
            ):
                raise SystemExit("the query gave a wrong answer")
            times.append(1000 * seconds)
    measured = [
        ["Measure", "Result"],
        ["Rows stored a second, on disk", f"**{count / inserting:,.0f}**"],
        [
            f"The first query after those {count:,} rows, which copies them to the cache",
            f"{first:.1f} s",
        ],
        [
            "Rows a second, with that copy counted in",
            f"{count / (inserting + first):,.0f}",
        ],
        [
            "The query, over 100,000 computing elements",
            f"median **{statistics.median(times):.0f} ms**, longest {max(times):.0f} ms",
        ],
    ]
    publish("rgma", table(measured))


if __name__ == "__main__":
    main()
