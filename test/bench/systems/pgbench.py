"""The disk's limit: clients that commit the job's INSERT, and do nothing else."""

import subprocess

import effects
from harness import expect
from server import OWNER, Server


def rate(server: Server, jobs: int, clients: int = 4, reconnect: bool = False) -> float:
    with server.fresh({}) as session:
        effects.create(session)
        subprocess.run(
            [server.bindir / "pgbench", "--no-vacuum", "--file=-", f"--host={session.host}",
             f"--username={OWNER}", f"--client={clients}", f"--transactions={jobs // clients}",
             *(["--connect"] if reconnect else []), session.database],
            input=effects.COMMAND % 1, text=True, check=True, capture_output=True)
        count, seconds = session.row(
            "SELECT count(*), date_part('epoch', max(at) - min(at)) FROM effects")
        expect("effects", count, jobs // clients * clients)
        return (count - 1) / seconds
