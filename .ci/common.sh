# shellcheck shell=bash
# What the CI scripts share. It leaves them in the repository's root.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# shellcheck disable=SC2034 # It is for the scripts that source this one.
target=$(realpath -m "${CARGO_TARGET_DIR:-target}")

step() {
    printf '\n== %s\n' "$*"
    "$@"
}

# Installs Debian's package for a program of the same name, if that is missing.
need() {
    if ! command -v "$1" >/dev/null; then
        local sudo=()
        [[ $(id -u) == 0 ]] || sudo=(sudo)
        "${sudo[@]}" apt-get update -qq
        "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq "$1"
    fi
}
