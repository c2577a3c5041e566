# shellcheck shell=bash
# What the CI scripts share. It leaves them in the repository's root.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# shellcheck disable=SC2034 # It is for the scripts that source this one.
target=$(realpath -m "${CARGO_TARGET_DIR:-target}")

# The default members and the heavy integrations, but not DataFusion's, which has a script of its own.
# Another set of packages has other features, and so would build its dependencies again.
# shellcheck disable=SC2034
crates=(--locked --workspace --exclude ruleplan-datafusion --exclude ruleplan-datafusion-56)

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
