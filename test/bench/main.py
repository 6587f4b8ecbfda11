"""The benchmark's driver. scripts/bench prepares a server and starts this."""

import argparse
import shlex
import shutil
import sys
import time
from pathlib import Path

import psycopg

import machine
import report
import results
from harness import BUILD, Bench, Failure
from measures import MEASURES
from server import Server


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="bench", usage="see scripts/bench --help", add_help=False, allow_abbrev=False
    )
    parser.add_argument("measures", nargs="*", type=str.lower)
    parser.add_argument("--rounds", type=int)
    for flag in ("--quick", "--alone", "--saved", "--write-docs", "--print-needs"):
        parser.add_argument(flag, action="store_true")
    for given_by_script in ("--cluster", "--bindir", "--as-server-user"):
        parser.add_argument(given_by_script)
    options = parser.parse_intermixed_args()

    for name in options.measures:
        if name not in MEASURES:
            parser.error(f'there is no measure "{name}"; choose from: {" ".join(MEASURES)}')
    options.measures = [name for name in MEASURES if name in (options.measures or MEASURES)]
    if options.rounds is None:
        options.rounds = 1 if options.quick else 3
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")
    if options.write_docs:
        if options.quick or options.alone:
            parser.error("--write-docs takes full-size figures with peers: no --quick or --alone")
        to_run = [] if options.saved else options.measures
        missing = [name for name in MEASURES if name not in to_run and not results.load(name)]
        if missing:
            parser.error(f"--write-docs needs every measure; not run yet: {' '.join(missing)}")
    return options


def needs(options: argparse.Namespace) -> set[str]:
    """What scripts/bench has to prepare."""
    if options.saved:
        return set()
    needed = {"server"}
    for name in options.measures:
        needed.update(MEASURES[name].needs, [] if options.alone else MEASURES[name].peers_need)
    return needed


def run_measure(name: str, bench: Bench) -> results.Result:
    started = time.monotonic()
    print(f"{name}:", end="", file=sys.stderr, flush=True)
    try:
        result = results.Result(MEASURES[name].run(bench), machine.describe(bench.server))
    finally:
        print(f" {time.monotonic() - started:.0f} s", file=sys.stderr)
    if bench.alone and not bench.quick:
        results.borrow_peers(result, results.load(name))
    elif not bench.quick:
        results.save(name, result)
    return result


def run_measures(options: argparse.Namespace) -> tuple[list[results.Result], bool]:
    """The results, and whether every measure gave one."""
    server = Server(Path(options.cluster), Path(options.bindir),
                    shlex.split(options.as_server_user))
    bench = Bench(server, options.rounds, options.quick, options.alone)
    found = []
    for name in options.measures:
        try:
            found.append(run_measure(name, bench))
        except (Failure, psycopg.Error) as error:
            BUILD.mkdir(parents=True, exist_ok=True)
            log = shutil.copyfile(server.log, BUILD / "server.log")
            print(f"bench: {name} FAILED: {error}\nThe server's log is {log}", file=sys.stderr)
            if isinstance(error, psycopg.OperationalError):
                break  # The server has crashed, and may still hold the trial's database.
    return found, len(found) == len(options.measures)


def main() -> int:
    options = parse_arguments()
    if options.print_needs:
        print(*needs(options))
        return 0

    if options.saved:
        found, complete = results.load_all(options.measures), True
    else:
        found, complete = run_measures(options)
    print(report.as_text(found))
    if options.quick:
        print("These are --quick sizes: the figures and verdicts mean little.")
    elif options.alone:
        print("The peers' figures, if any, are the saved ones.")
    if options.write_docs and complete:
        report.write_docs(results.load_all(MEASURES))
    return 0 if complete else 1


if __name__ == "__main__":
    sys.exit(main())
