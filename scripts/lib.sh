# shellcheck shell=bash
# What the scripts share. They source it from the repository's root.

# shellcheck disable=SC2034 # for the scripts
version=$(sed -n 's/^version = "\(.*\)"$/\1/p' Cargo.toml | head -n 1)

fail() {
    echo "error: $*" >&2
    exit 1
}

# need PROGRAM PACKAGE: root gets the Debian package installed, and anyone else is told its name.
need() {
    command -v "$1" >/dev/null && return
    if [ "$(id -u)" != 0 ] || ! command -v apt-get >/dev/null; then
        fail "$1 is missing; install it, as with \`sudo apt install $2\`"
    fi
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$2"
}

# Rust's library for a target, and the C compiler that SQLite and TLS need for it.
need_target() {
    case $1 in
        *-musl) need musl-gcc musl-tools ;;
        *-windows-gnu) need x86_64-w64-mingw32-gcc gcc-mingw-w64-x86-64-win32 ;;
    esac
    [ -d "$(rustc --print target-libdir --target "$1")" ] || rustup target add "$1"
}

# The release target whose binary runs on this machine.
own_target() {
    rustc --print host-tuple | sed 's/-linux-gnu$/-linux-musl/'
}
