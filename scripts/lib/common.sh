# shellcheck shell=bash
# What every script sources. A script that needs a server goes like this:
#
#     . "$(dirname "$0")/lib/common.sh"
#     choose_postgres                     # honours PG_CONFIG; installs what the build needs
#     open_scratch                        # $scratch, removed on any exit with its servers
#     build_extension
#     install_private_server              # $bindir: a copy of the server, with the extension
#     create_cluster main "shared_preload_libraries = 'pg_recur'"
#     start_cluster main
#     cluster_psql main -c 'CREATE EXTENSION pg_recur'

set -euo pipefail
umask 022

checkout=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd -P)

say() { printf '%s\n' "$*" >&2; }

die() {
    say "${0##*/}: $*"
    exit 1
}

# Prints the comment at the top of the running script.
print_usage() { sed -n '2,/^$/s/^# \{0,1\}//p' "$0"; }

# Runs a command and shows its output only if it fails.
quietly() {
    local output
    output=$("$@" 2>&1) || {
        say "$output"
        return 1
    }
}

passed=0 failed=0 skipped=0

# run_check NAME COMMAND...: counts a command, which stops at its first error, as one result.
run_check() {
    local started=$SECONDS verdict=ok
    # Inside a condition the shell would ignore errors all the way down.
    set +e
    (
        set -e
        "${@:2}"
    )
    # shellcheck disable=SC2181
    if (($? == 0)); then passed=$((passed + 1)); else failed=$((failed + 1)) verdict=FAILED; fi
    set -e
    printf '%-44s %-6s %3d s\n' "$1" "$verdict" $((SECONDS - started))
}

# Prints the closing line. Fails if anything failed, or nothing ran.
report_checks() {
    echo "$passed passed, $failed failed$( ((skipped == 0)) || echo ", $skipped skipped")"
    ((failed == 0 && passed + skipped > 0))
}

# The project's files, uncommitted ones included, relative to the checkout and one a line.
project_files() (
    cd "$checkout" || exit
    if [[ -e .git ]]; then
        git -c safe.directory="$checkout" -c core.quotePath=off \
            ls-files --cached --others --exclude-standard -- "$@"
    else
        find "${@:-.}" -path ./build -prune -o -type f ! -name '*.[od]' ! -name '*.so' -print
    fi | while IFS= read -r file; do
        if [[ -f $file ]]; then printf '%s\n' "${file#./}"; fi
    done | sort -u
)

. "$checkout/scripts/lib/packages.sh"
. "$checkout/scripts/lib/assertions.sh"
. "$checkout/scripts/lib/build.sh"
. "$checkout/scripts/lib/scratch.sh"
. "$checkout/scripts/lib/server.sh"
