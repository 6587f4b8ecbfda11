"""The line that says what a figure was measured on."""

import os
import platform
import re
from pathlib import Path

from server import Server


def describe(server: Server) -> str:
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    with server.connect("postgres") as session:
        version = session.value("SHOW server_version").split()[0]
    return (f"{len(os.sched_getaffinity(0))} cores of {model[1] if model else platform.machine()}, "
            f"{memory:.0f} GiB of memory, {platform.freedesktop_os_release()['PRETTY_NAME']}, "
            f"PostgreSQL {version}")
