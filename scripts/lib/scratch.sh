# shellcheck shell=bash
# A scratch folder, the user who works in it, and cleaning up after both.

supervised_groups=()

# Sets scratch, which only this user and the server's can enter, and server_user, the words that
# run a command as the latter. PostgreSQL refuses to run as root, so root works as `nobody`.
open_scratch() {
    # Not TMPDIR: that may be closed to `nobody`, or too long for a socket's path.
    scratch=$(mktemp -d "${RECUR_SCRATCH_PARENT:-/tmp}/pg_recur.XXXXXX")
    trap close_scratch EXIT
    trap 'exit 129' HUP
    trap 'exit 130' INT
    trap 'exit 141' PIPE
    trap 'exit 143' TERM

    # The caller's settings must not steer anything to another server.
    local name
    for name in $(compgen -e); do
        if [[ $name =~ ^PG[A-Z] ]]; then unset "$name"; fi
    done

    mkdir "$scratch/home" "$scratch/tmp"
    server_user=(env --chdir="$scratch" HOME="$scratch/home" TMPDIR="$scratch/tmp" LC_ALL=C.UTF-8)
    if ((EUID == 0)); then
        server_user=(setpriv --reuid=nobody --regid="$(id -g nobody)" --clear-groups
            "${server_user[@]}" USER=nobody LOGNAME=nobody)
    fi
    give_to_server_user "$scratch"
}

give_to_server_user() { ((EUID != 0)) || chown -R nobody: "$@"; }

as_server_user() { "${server_user[@]}" "$@"; }

# Starts a program in the background, in a process group that the clean-up ends. $! is its id.
start_supervised() {
    setsid env --default-signal "$@" </dev/null &
    supervised_groups+=($!)
}

# Waits for a program from start_supervised, and ends whatever it left behind.
finish_supervised() {
    local status=0 index
    wait "$1" || status=$?
    kill -KILL -- "-$1" 2>/dev/null || true
    for index in "${!supervised_groups[@]}"; do
        if [[ ${supervised_groups[index]} == "$1" ]]; then unset 'supervised_groups[index]'; fi
    done
    return "$status"
}

# Runs a program to its end. A signal to the script ends it at once, with its children.
supervise() {
    start_supervised "$@"
    finish_supervised $!
}

stop_scratch_servers() {
    local pid_file pid
    while IFS= read -r pid_file; do
        pid=$(head -1 "$pid_file" 2>/dev/null) || continue
        # A stale file may hold an id that is someone else's by now.
        [[ $pid =~ ^[0-9]+$ ]] || continue
        as_server_user test "/proc/$pid/cwd" -ef "${pid_file%/*}" || continue
        kill -QUIT "$pid" 2>/dev/null || continue
        for _ in {1..200}; do
            [[ -e $pid_file ]] || break
            sleep 0.05
        done
    done < <(find "$scratch" -name postmaster.pid 2>/dev/null)
}

close_scratch() {
    local status=$? group
    trap '' HUP INT PIPE TERM
    set +e
    for group in "${supervised_groups[@]}"; do
        kill -KILL -- "-$group"
        wait "$group"
    done 2>/dev/null
    stop_scratch_servers
    rm -rf "$scratch"
    exit "$status"
}

# Copies the project to DIR, since the server's user may be unable to read the checkout.
copy_project() {
    mkdir -p "$1"
    project_files | tar -C "$checkout" --create --verbatim-files-from --files-from=- | tar -C "$1" --extract
    give_to_server_user "$1"
}
