"""CPU time and memory of the server's processes, from Linux's /proc."""

import os
from pathlib import Path


def _children(postmaster: int) -> list[int]:
    return [int(entry.name) for entry in Path("/proc").iterdir()
            if entry.name.isdigit() and _stat(int(entry.name))[1:2] == [str(postmaster)]]


def _read(pid: int, name: str) -> str:
    """Empty if the process has gone."""
    try:
        return Path(f"/proc/{pid}/{name}").read_text(errors="replace")
    except (FileNotFoundError, ProcessLookupError):
        return ""


def _stat(pid: int) -> list[str]:
    """The fields after the command's name."""
    return _read(pid, "stat").rpartition(")")[2].split()


def titled(postmaster: int, title: str) -> list[int]:
    return [pid for pid in _children(postmaster) if title in _read(pid, "cmdline")]


def cpu_seconds(pids: list[int]) -> float:
    return sum(int(field) for pid in pids for field in _read(pid, "schedstat").split()[:1]) / 1e9


def cpu_seconds_of_ended(postmaster: int) -> float:
    """Of all the children that have ended. The kernel gives this in hundredths."""
    user, system = _stat(postmaster)[13:15]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def private_megabytes(pid: int) -> float:
    """Resident memory, less shared buffers and files."""
    return sum(int(line.split()[1]) / 1024 for line in _read(pid, "status").splitlines()
               if line.startswith("RssAnon:"))
