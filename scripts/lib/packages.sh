# shellcheck shell=bash
# Installing Debian packages, and finding the PostgreSQL to work with.

as_root() {
    if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

package_is_installed() {
    [[ $(dpkg-query --show --showformat='${db:Status-Status}\n' "$1" 2>/dev/null) =~ (^|$'\n')installed ]]
}

refresh_package_lists() {
    [[ -n ${package_lists_fresh-} ]] || quietly as_root apt-get update ||
        say "Could not refresh the package lists; trying with the old ones."
    package_lists_fresh=yes
}

# Installs those of the named packages that are missing. On other systems that is left to the user.
need_packages() {
    command -v apt-get >/dev/null || return 0
    local package missing=()
    for package; do
        package_is_installed "$package" || missing+=("$package")
    done
    ((${#missing[@]})) || return 0

    say "Installing ${missing[*]}"
    ((EUID == 0)) || command -v sudo >/dev/null ||
        die "sudo is not installed; as root, run: apt-get install ${missing[*]}"
    refresh_package_lists
    quietly as_root bash "$checkout/scripts/lib/install-dormant" "${missing[@]}" ||
        die "could not install ${missing[*]}"
}

# Sets debian_major: the newest server that is installed, or else the one that Debian offers.
find_debian_major() {
    debian_major=$(compgen -G '/usr/lib/postgresql/*/bin/initdb' | cut -d/ -f5 | sort -n | tail -1) || true
    ((${debian_major:-0} < 15)) || return 0
    command -v apt-get >/dev/null || die "set PG_CONFIG to the pg_config of PostgreSQL 15 to 18"
    refresh_package_lists
    debian_major=$(LC_ALL=C apt-cache depends postgresql | sed -n 's/.*Depends: postgresql-\([0-9]*\)$/\1/p')
}

# Settles PG_CONFIG and pg_major, and installs what a build needs.
choose_postgres() {
    local packages=(g++ make pkg-config libicu-dev libcurl4-openssl-dev) debian_major
    PG_CONFIG=${PG_CONFIG:-$(command -v pg_config || echo /usr/bin/pg_config)}
    [[ $PG_CONFIG == */* ]] || PG_CONFIG=$(command -v "$PG_CONFIG" || echo "$PG_CONFIG")
    # On Debian this one is a wrapper, which is also there when no server is.
    if [[ $PG_CONFIG =~ ^(/usr)?/bin/pg_config$ ]] && command -v apt-get >/dev/null; then
        find_debian_major
        PG_CONFIG=/usr/lib/postgresql/$debian_major/bin/pg_config
    fi
    if [[ $PG_CONFIG =~ ^/usr/lib/postgresql/([0-9]+)/ ]]; then
        packages+=("postgresql-${BASH_REMATCH[1]}" "postgresql-server-dev-${BASH_REMATCH[1]}")
    elif [[ ! -f $PG_CONFIG || ! -x $PG_CONFIG ]]; then
        die "PG_CONFIG is \"$PG_CONFIG\", which is not a program"
    fi
    need_packages "${packages[@]}"

    PG_CONFIG=$(realpath "$PG_CONFIG")
    pg_major=$("$PG_CONFIG" --version | sed 's/^PostgreSQL \([0-9]*\).*/\1/')
    ((pg_major >= 15)) || die "pg_recur needs PostgreSQL 15 or later; $PG_CONFIG is $pg_major"
}

postgres_is_debians() { [[ $PG_CONFIG == /usr/lib/postgresql/* ]]; }

postgres_is_condas() { [[ $("$PG_CONFIG" --cc) == *-conda-* ]]; }

# Sets tap_modules. Some builds of PostgreSQL ship none; Debian's work with later servers too.
find_tap_modules() {
    tap_modules=$(dirname "$("$PG_CONFIG" --pgxs)")/../test/perl
    [[ ! -d $tap_modules ]] || return 0
    find_debian_major
    need_packages "postgresql-server-dev-$debian_major"
    tap_modules=/usr/lib/postgresql/$debian_major/lib/pgxs/src/test/perl
}
