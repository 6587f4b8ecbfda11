"""Runs a worker that lives outside the server, in Node.js."""

import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote

from harness import BUILD, expect
from server import OWNER, Session

# How many jobs a process may hold at once. graphile-worker's own benchmark uses this size.
LOCAL_QUEUE = 500


@contextmanager
def running(script: str, session: Session, *arguments: object) -> Iterator[None]:
    """The script prints "ready" once it has connected, and stops when its input ends."""
    url = f"postgres://{OWNER}@/{session.database}?host={quote(str(session.host))}&port=5432"
    with subprocess.Popen(
        ["node", str(Path(__file__).with_name(script)), url, *map(str, arguments)],
        env={**os.environ, "NODE_PATH": str(BUILD / "node" / "node_modules"),
             "NODE_ENV": "production"},
        stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True,
    ) as process:
        assert process.stdout
        expect(f"first line from {script}", process.stdout.readline().strip(), "ready")
        yield
    expect(f"exit status of {script}", process.returncode, 0)
