# shellcheck shell=bash
# A private copy of PostgreSQL, and clusters that listen only on a socket in the scratch folder.

# copy_server ROOT: PostgreSQL finds its files relative to its programs, so a copy that keeps the
# same paths under ROOT is a server of its own. Other extensions come along. Sets bindir.
copy_server() {
    local root=$1 dir
    for dir in $("$PG_CONFIG" --bindir --pkglibdir --sharedir); do
        mkdir -p "$root$dir"
        tar -C "$dir" --create --exclude=./{bitcode,doc,locale,man,terminfo} --exclude='*.a' \
            --exclude='pg_recur*' . | tar -C "$root$dir" --extract --no-same-owner
    done
    chmod -R a+rX "$root"
    bindir=$root$("$PG_CONFIG" --bindir)
    if postgres_is_condas; then repoint_conda_programs "$root"; fi
}

# conda writes its prefix over a long placeholder in each program, which defeats the relative
# look-up. The rest of the placeholder is zeros, so there is room to put ROOT before the prefix.
repoint_conda_programs() {
    local prefix
    prefix=$(dirname "$("$PG_CONFIG" --bindir)")
    # shellcheck disable=SC2016  # Perl's variables
    ROOT=$1 PREFIX=$prefix find "$bindir" -type f \( -name postgres -o -name initdb -o -name 'pg_*' \) \
        -exec perl -0777 -pi -e '
            my $room = length $ENV{ROOT};
            s/\0(\Q$ENV{PREFIX}\E[^\0]*)\0{$room}(?=\0)/\0$ENV{ROOT}$1/g' {} +
}

# A copy of the server with what is in $build_dir. Sets bindir.
install_private_server() { install_server_in "$scratch/pg$pg_major"; }

install_server_in() {
    local root=$1
    copy_server "$root"
    quietly flock "$build_dir/.lock" make -C "$build_dir" "${make_args[@]}" install DESTDIR="$root"
}

# create_cluster NAME [LINE OF postgresql.conf]...
# Its data is in $scratch/NAME/data, its log is $scratch/NAME/server.log, its superuser is
# postgres, and its host is $scratch/NAME.
create_cluster() {
    local dir=$scratch/$1
    shift
    as_server_user mkdir "$dir"
    quietly as_server_user "$bindir/initdb" --pgdata="$dir/data" --username=postgres --auth=trust \
        --encoding=UTF8 --no-locale --no-sync
    printf '%s\n' "listen_addresses = ''" "unix_socket_directories = '$dir'" "port = 5432" "$@" |
        as_server_user tee -a "$dir/data/postgresql.conf" >/dev/null
}

start_cluster() {
    quietly as_server_user "$bindir/pg_ctl" --pgdata="$scratch/$1/data" --log="$scratch/$1/server.log" start || {
        tail -20 "$scratch/$1/server.log" >&2
        die "the server did not start"
    }
}

# stop_cluster NAME [MODE]
stop_cluster() {
    quietly as_server_user "$bindir/pg_ctl" --pgdata="$scratch/$1/data" --mode="${2:-fast}" stop
}

# cluster_psql NAME [ARGUMENT OF psql]...
cluster_psql() {
    PGHOST=$scratch/$1 PGPORT=5432 PGUSER=postgres \
        "$bindir/psql" --no-psqlrc --quiet --set=ON_ERROR_STOP=1 --pset=pager=off "${@:2}"
}

# wait_for_query NAME QUERY [SECONDS]: returns once the query gives true.
wait_for_query() {
    local deadline=$((SECONDS + ${3:-30})) answer
    while true; do
        answer=$(cluster_psql "$1" --no-align --tuples-only --command="$2")
        [[ $answer != t ]] || return 0
        if ((SECONDS >= deadline)); then
            tail -20 "$scratch/$1/server.log" >&2
            die "timed out waiting for: $2"
        fi
        sleep 0.1
    done
}
