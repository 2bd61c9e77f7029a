"""Heat spreads along a rod, of which each process has a piece. The run is traced.

    python3 examples/heat.py NAME [--processes 4] [--steps 40] [--cells 2000000]

The pieces are uneven on purpose, so the diagram shows some processes waiting.
"""

import argparse
import sys
from dataclasses import dataclass
from multiprocessing import Pipe, Process
from multiprocessing.connection import Connection

from tracer import URL, TraceError, Tracer, start_trace

CONDUCTION = 0.25
# The rod's two ends are held at these temperatures.
HOT = 100.0
COLD = 0.0


@dataclass
class Piece:
    rank: int
    cells: int
    # The pipe to each neighbour is kept by that neighbour's rank.
    pipes: dict[int, Connection]


def exchange_edges(
    tracer: Tracer, piece: Piece, step: int, heat: list[float]
) -> tuple[float, float]:
    """Returns the temperatures just to the left and to the right of the piece."""
    for neighbour, pipe in piece.pipes.items():
        tracer.sent(f"{step}:{piece.rank}>{neighbour}", "edge")
        pipe.send(heat[0] if neighbour < piece.rank else heat[-1])

    edges = {}
    for neighbour, pipe in piece.pipes.items():
        edges[neighbour] = pipe.recv()
        tracer.received(f"{step}:{neighbour}>{piece.rank}", "edge")
    return edges.get(piece.rank - 1, HOT), edges.get(piece.rank + 1, COLD)


def conduct(heat: list[float], left: float, right: float) -> list[float]:
    befores = [left, *heat[:-1]]
    afters = [*heat[1:], right]
    return [
        own + CONDUCTION * (before + after - 2 * own)
        for before, own, after in zip(befores, heat, afters, strict=True)
    ]


def work(producer: str, piece: Piece, steps: int) -> None:
    with Tracer(producer, str(piece.rank), f"rank {piece.rank}") as tracer:
        heat = [COLD] * piece.cells
        for step in range(1, steps + 1):
            with tracer.block("step", f"step {step}"):
                with tracer.block("exchange"):
                    left, right = exchange_edges(tracer, piece, step, heat)
                with tracer.block("compute", f"{piece.cells} cells"):
                    heat = conduct(heat, left, right)
            if step % 10 == 0:
                tracer.event("progress", f"step {step}: {sum(heat):.1f} units of heat")


def cut_rod(cells: int, processes: int) -> list[Piece]:
    shares = range(2, processes + 2)
    pieces = []
    for rank, share in enumerate(shares):
        pieces.append(Piece(rank, max(1, cells * share // sum(shares)), {}))
    for rank in range(1, processes):
        pieces[rank - 1].pipes[rank], pieces[rank].pipes[rank - 1] = Pipe()
    return pieces


def main() -> None:
    parser = argparse.ArgumentParser(description="Traces a parallel simulation.")
    parser.add_argument("name", help="the new trace's name")
    parser.add_argument("--processes", type=int, default=4)
    parser.add_argument("--steps", type=int, default=40)
    parser.add_argument("--cells", type=int, default=2_000_000)
    arguments = parser.parse_args()

    try:
        producer = start_trace(arguments.name)
    except TraceError as error:
        sys.exit(str(error))
    print(f"Watch it at {URL}/traces/{arguments.name}", flush=True)

    workers = []
    for piece in cut_rod(arguments.cells, arguments.processes):
        workers.append(Process(target=work, args=(producer, piece, arguments.steps)))
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    if any(worker.exitcode for worker in workers):
        sys.exit("a process failed")


if __name__ == "__main__":
    main()
