# shellcheck shell=bash
# Tools from Debian, for the checks that need what conda-forge lacks.
# Source this file from bash; it only defines a function.

# debian_packages PACKAGE...
#
# Installs those that are missing, through sudo unless this is root.
debian_packages() {
    local package missing=() as_root=()
    for package in "$@"; do
        [ "$(dpkg-query --show --showformat='${db:Status-Status}' "$package" 2>/dev/null)" = installed ] ||
            missing+=("$package")
    done
    [ "${#missing[@]}" -gt 0 ] || return 0
    [ "$(id -u)" = 0 ] || as_root=(sudo)

    echo "Installing ${missing[*]}" >&2
    # Checks run side by side, and apt-get fails rather than wait for another.
    (
        flock 9
        "${as_root[@]}" apt-get update -qq &&
            "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
                apt-get install --yes -qq --no-install-recommends "${missing[@]}" >/dev/null
    ) 9</etc/apt
}
