# shellcheck shell=bash
# Tools from conda-forge, for the checks that need more than a stable Rust toolchain.
# Source this file from bash; it only defines functions.

# conda_env NAME PACKAGE...
#
# Puts an environment that holds the given conda-forge packages first on PATH, and sets
# CONDA_ENV_DIR to it. It lives in the user's cache directory, and is created on first use and again
# whenever the list of packages changes.
conda_env() {
    if [ "$#" -lt 2 ]; then
        echo "usage: conda_env NAME PACKAGE..." >&2
        return 2
    fi
    local dir="${XDG_CACHE_HOME:-$HOME/.cache}/bandolier/$1"
    shift
    # Written last, so that an interrupted install is not taken for a finished one.
    local stamp="$dir/.packages"

    if [ "$(cat "$stamp" 2>/dev/null)" != "$*" ]; then
        if ! command -v micromamba >/dev/null; then
            echo "error: micromamba is needed to install $* from conda-forge, and is not on PATH." >&2
            echo "See https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html" >&2
            return 1
        fi
        echo "Installing $* in $dir" >&2
        rm -rf "$dir"
        micromamba create --yes --quiet --prefix "$dir" --override-channels --channel conda-forge "$@" >&2 || return
        echo "$*" >"$stamp"
    fi

    export CONDA_ENV_DIR="$dir"
    export PATH="$dir/bin:$PATH"
}

# conda_rust
#
# Makes `cargo` and `rustc` a pinned toolchain that has the standard library's source (for
# -Zbuild-std) and the targets that the crate is checked on. Give it its own CARGO_TARGET_DIR, or it
# and the usual toolchain keep rebuilding each other's output.
conda_rust() {
    local version=1.96.0
    conda_env "rust-$version" \
        "rust=$version" \
        "rust-src=$version" \
        "rust-std-wasm32-unknown-unknown=$version" \
        "rust-std-x86_64-pc-windows-msvc=$version" \
        "rust-std-aarch64-apple-darwin=$version"
}
