# shellcheck shell=bash
# A PostgreSQL built with assertions, from Debian's source package.

# fetch_debian_source PACKAGE DIR: unpacks it to DIR/source. apt works with source lists of its own
# in DIR, made from the system's, which often name no sources and are not ours to change.
fetch_debian_source() (
    cd "$2" || exit
    mkdir -p lists/partial
    # shellcheck disable=SC2016  # apt's variables
    apt-get indextargets --format 'deb-src $(REPO_URI) $(RELEASE) $(COMPONENT)' 'Identifier: Packages' \
        'Label: Debian' | sort -u >sources.list
    local apt=(apt-get -o Dir::Etc::SourceList="$PWD/sources.list" -o Dir::Etc::SourceParts=-
        -o Dir::State::Lists="$PWD/lists" -o Dir::Cache="$PWD" -o APT::Sandbox::User="$(id -un)")
    quietly "${apt[@]}" update
    quietly "${apt[@]}" source --download-only "$1"
    # Upstream's archive alone: Debian's patches move the installation to /usr.
    mkdir source
    tar -C source --extract --strip-components=1 --file "$1"_*.orig.tar.*[^c]
)

# Sets PG_CONFIG to such a server, and builds it the first time.
choose_postgres_with_assertions() {
    local debian_major prefix work
    find_debian_major
    prefix=${XDG_CACHE_HOME:-$HOME/.cache}/pg_recur/postgresql-$debian_major-assertions
    PG_CONFIG=$prefix/bin/pg_config
    [[ ! -f $prefix/complete ]] || return 0

    need_packages gcc make bison flex bzip2 pkg-config libicu-dev libssl-dev zlib1g-dev libipc-run-perl
    refresh_package_lists
    say "Building PostgreSQL $debian_major with assertions in $prefix"
    work=$prefix/work
    rm -rf "$prefix"
    mkdir -p "$work"
    fetch_debian_source "postgresql-$debian_major" "$work"
    quietly env --chdir="$work/source" ./configure --prefix="$prefix" --enable-cassert --enable-tap-tests \
        --with-icu --with-ssl=openssl --without-readline --with-system-tzdata=/usr/share/zoneinfo \
        CFLAGS='-Og -g1' CXXFLAGS='-Og -g1'
    quietly make -C "$work/source" -j"$(nproc)" world-bin
    quietly make -C "$work/source" install-world-bin
    rm -rf "$work"
    touch "$prefix/complete"
}
