"""Change capture on PostgreSQL: its delay, and what it costs the writers.

Its argument is the URL of a database that it may make tables in.
"""

import statistics
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import psycopg
from loopback import Receiver, wait_until, xsieve
from page import build, publish, table

COMMITS = 2000
WRITERS = 4


def costs(url: str, name: str) -> list[float]:
    """Returns the rows a second for three ways to write.

    One writer commits each row, then several do, and then one statement writes them
    all.
    """

    def one_by_one(_: int) -> None:
        with psycopg.connect(url, autocommit=True) as db:
            for _ in range(COMMITS):
                db.execute(f"INSERT INTO {name} (name, salary) VALUES ('Ann', 2000)")

    rates = []
    for writers in (1, WRITERS):
        start = time.perf_counter()
        with ThreadPoolExecutor(writers) as pool:
            list(pool.map(one_by_one, range(writers)))
        rates.append(writers * COMMITS / (time.perf_counter() - start))
    with psycopg.connect(url, autocommit=True) as db:
        start = time.perf_counter()
        db.execute(
            f"INSERT INTO {name} (name, salary) SELECT 'Ann', 2000 "
            "FROM generate_series(1, 100000)"
        )
        return [*rates, 100_000 / (time.perf_counter() - start)]


def main(url: str) -> None:
    build()
    db = psycopg.connect(url, autocommit=True)
    receiver = Receiver()
    for name in ("plain", "watched"):
        db.execute(
            f"CREATE TABLE {name} (id BIGSERIAL PRIMARY KEY, name TEXT, salary INT)"
        )
    plain = costs(url, "plain")
    view = "[[view]]\nname = 'db'\nmode = 'stream'\nreaders = []\n"
    source = (
        "[[source]]\n"
        "kind = 'changes'\n"
        "view = 'db'\n"
        f"database = '{url}'\n"
        "tables = ['watched']\n"
        "install = true"
    )
    with xsieve(view + source) as server:
        channel = {"kind": "webhook", "address": receiver.url}
        server.subscriber(
            "ada", {"interval": "0s"}, channel, "db", ["/change[new/salary <= 1000]"]
        )
        triggers = "SELECT 1 FROM pg_trigger WHERE tgrelid = 'watched'::regclass"
        wait_until(lambda: db.execute(triggers).fetchone())
        delays = []
        for number in range(1, 201):
            start = time.perf_counter()
            db.execute("INSERT INTO watched (name, salary) VALUES ('Ann', 900)")
            delays.append(1000 * (receiver.wait_for(number) - start))
        watched = costs(url, "watched")
    db.execute("DROP TABLE plain, watched, xsieve_db; DROP FUNCTION xsieve_db")
    kinds = [
        "One writer, a commit for each row",
        f"{WRITERS} writers, a commit for each row",
        "One large statement",
    ]
    rows = [["Rows a second", "Without capture", "With it"]]
    for kind, without, with_capture in zip(kinds, plain, watched, strict=True):
        rows.append([kind, f"{without:,.0f}", f"{with_capture:,.0f}"])
    delay = (
        f"From commit to webhook: median **{statistics.median(delays):.1f} ms**, "
        f"longest {max(delays):.0f} ms.\n"
        "\n"
    )
    publish("changes", delay + table(rows))


if __name__ == "__main__":
    main(sys.argv[1])
