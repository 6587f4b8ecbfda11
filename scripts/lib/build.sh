# shellcheck shell=bash
# Incremental builds under build/, one folder for each PostgreSQL.

# The releases from which users update, oldest first, and their commits.
releases=(0.1.0 0.2.0)
declare -A commit_of=([0.1.0]=e01213a [0.2.0]=b3edc34)
# shellcheck disable=SC2034  # for scripts/lint and scripts/check-packages
release_commit=${commit_of[${releases[-1]}]}

project_git() { git -c safe.directory="$checkout" -C "$checkout" "$@"; }

# False in an unpacked archive and in a shallow clone.
has_release_commit() { [[ -e $checkout/.git ]] && project_git cat-file -e "${commit_of[${releases[0]}]}^{commit}" 2>/dev/null; }

# mirror_sources DIR PATH...: fills DIR with links to the project's files under each PATH.
# Unlike VPATH, this never picks up the objects of a plain `make` in the checkout.
mirror_sources() {
    local dir=$1 files
    shift
    files=$(project_files "$@")
    [[ $files != "$(cat "$dir/.files" 2>/dev/null)" || ! $dir/.checkout -ef $checkout ]] || return 0

    # make does not notice a prerequisite that has gone.
    find "$dir" \( -type l -o -name '*.so' -o -path "$dir/*--*.sql" \) -delete
    local file
    while IFS= read -r file; do
        [[ -d $dir/${file%/*} || $file != */* ]] || mkdir -p "$dir/${file%/*}"
        ln -sf "$checkout/$file" "$dir/$file"
    done <<<"$files"
    ln -s "$checkout" "$dir/.checkout"
    printf '%s\n' "$files" >"$dir/.files"
}

# Sets make_args to what `make` needs for this PostgreSQL.
find_make_args() {
    make_args=("PG_CONFIG=$PG_CONFIG")
    postgres_is_condas || return 0

    # conda-forge's builds name a compiler that is not installed, pass flags that g++ 12 refuses,
    # expect a header that glibc has dropped, and bring their own ICU.
    local shims=$checkout/build/conda-shims libdir
    libdir=$("$PG_CONFIG" --libdir)
    mkdir -p "$shims"
    [[ -f $shims/xlocale.h ]] || echo '#include <locale.h>' >"$shims/xlocale.h"
    make_args+=(CC=gcc CXX=g++ "CFLAGS=-O2 -fPIC"
        "CXXFLAGS=-g -O2 -Wall -Wpointer-arith -Wshadow=compatible-local -fno-strict-aliasing -fwrapv -fPIC"
        "ICU_CPPFLAGS=-idirafter '$shims'" "ICU_LDLIBS=-L$libdir -licui18n -licuuc")
}

server_tag() { echo "pg$pg_major-$({ echo "$PG_CONFIG" && "$PG_CONFIG"; } | cksum | cut -d' ' -f1)"; }

# Builds with warnings as errors, and with the flags in RECUR_COPT. Sets build_dir.
build_extension() {
    build_dir=$checkout/build/$(server_tag)${RECUR_COPT:+-$(cksum <<<"$RECUR_COPT" | cut -d' ' -f1)}
    mkdir -p "$build_dir"
    find_make_args
    make_args+=("COPT=-Werror ${RECUR_COPT-}")
    say "Building for $("$PG_CONFIG" --version)"
    (
        flock 9
        mirror_sources "$build_dir" Makefile pg_recur.control src
        make -C "$build_dir" --silent --no-print-directory --keep-going -j"$(nproc)" \
            --file=Makefile --file="$checkout/scripts/lib/precompile.mk" \
            "${make_args[@]}" >&2 || die "the build failed"
    ) 9>"$build_dir/.lock"
}

# build_release VERSION: builds it, once. Sets build_dir.
build_release() {
    local commit=${commit_of[$1]} makefiles=(--file=Makefile)
    build_dir=$checkout/build/$(server_tag)-$commit
    mkdir -p "$build_dir"
    find_make_args
    (
        flock 9
        [[ ! -f $build_dir/pg_recur.so ]] || exit 0
        say "Building pg_recur $1 for $("$PG_CONFIG" --version)"
        project_git archive "$commit" Makefile pg_recur.control src scripts | tar -C "$build_dir" --extract
        [[ ! -f $build_dir/scripts/lib/precompile.mk ]] || makefiles+=(--file=scripts/lib/precompile.mk)
        quietly make -C "$build_dir" -j"$(nproc)" "${makefiles[@]}" "${make_args[@]}" COPT='-O0 -g0' ||
            die "the build failed"
    ) 9>"$build_dir/.lock"
}
