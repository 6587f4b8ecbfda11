"""The measures by name, in the order of the table."""

from collections.abc import Callable
from dataclasses import dataclass

from harness import Bench
from measures import (after, bystander, flat, growth, http_jobs, idle, kinds, latency, memory,
                      neighbours, planner, rows, scheduling, snapshot, status, throughput, update,
                      waiting)
from results import Row


@dataclass(frozen=True)
class Measure:
    run: Callable[[Bench], list[Row]]
    # What scripts/bench must install for it.
    needs: tuple[str, ...] = ()
    peers_need: tuple[str, ...] = ()


MEASURES = {
    "drain": Measure(throughput.drain, peers_need=("node",)),
    "wal": Measure(throughput.wal),
    "executors": Measure(kinds.executors),
    "asynchronous": Measure(kinds.asynchronous),
    "batch": Measure(kinds.batch, peers_need=("node",)),
    "sessions": Measure(kinds.sessions),
    "fanout": Measure(kinds.fanout),
    "blocked": Measure(kinds.blocked),
    "owners": Measure(kinds.owners),
    "burst": Measure(scheduling.burst, peers_need=("pg_cron",)),
    "step": Measure(scheduling.step),
    "lateness": Measure(latency.lateness, peers_need=("pg_cron",)),
    "pickup": Measure(latency.pickup, peers_need=("node",)),
    "snapshot": Measure(snapshot.snapshot),
    "backlogs": Measure(snapshot.backlogs, needs=("node",)),
    "waiting": Measure(waiting.waiting),
    "flat": Measure(flat.flat),
    "bystander": Measure(bystander.bystander),
    "after": Measure(after.after),
    "idle": Measure(idle.cpu, peers_need=("pg_cron",)),
    "footprint": Measure(idle.footprint, peers_need=("pg_cron",)),
    "growth": Measure(growth.growth),
    "status": Measure(status.status),
    "planner": Measure(planner.planner),
    "outside": Measure(throughput.outside, needs=("node",)),
    "memory": Measure(memory.memory),
    "purge": Measure(rows.purge),
    "new_rows": Measure(rows.new_rows),
    "http": Measure(http_jobs.http, needs=("curl",)),
    "http-memory": Measure(http_jobs.http_memory),
    "update": Measure(update.update),
    "neighbours": Measure(neighbours.neighbours, needs=("postgis",)),
}
