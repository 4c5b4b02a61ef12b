# shellcheck shell=bash
# What .ci/run and .ci/full share. Source this file from the repository's root.

# These only save time: nothing is built twice here, and a step that fails can be run again with line numbers.
export CARGO_INCREMENTAL=0 CARGO_PROFILE_DEV_DEBUG=false

# step COMMAND...
step() {
    printf '\n=== %s (at %d s)\n' "$*" "$SECONDS"
    local TIMEFORMAT="--- took %0R s, with %0U + %0S s of processor time"
    time "$@"
}

# steps NAME...
steps() {
    local name
    for name in "$@"; do step ".ci/steps/$name"; done
}

# side_steps NAME...
#
# Runs steps in the background, to fill idle cores. They must build into directories of their own.
side_steps() {
    side_log=$(mktemp)
    set -m # The job gets a process group, so that a failure here can stop all of it.
    steps "$@" >"$side_log" 2>&1 </dev/null &
    side=$!
    set +m
    trap 'kill -- "-$side" 2>/dev/null || true; rm -f "$side_log"' EXIT
}

# Waits for the side steps, and fails if one did.
finish() {
    local status=0
    wait "$side" || status=$?
    cat "$side_log"
    [ "$status" = 0 ] || exit "$status"
    printf '\n=== all checks passed in %d s\n' "$SECONDS"
}
