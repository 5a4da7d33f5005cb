# shellcheck shell=bash disable=SC2034
# Sourced by each test here. It leaves the test in a scratch directory outside the checkout.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
root=$(cd "$here/../.." && pwd)
version=$(sed -n 's/^version = "\(.*\)"/\1/p' "$root/Cargo.toml")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
passed=0

fail() { echo "$*" >&2 && exit 1; }
finish() { echo "install/$(basename "$0"): $passed passed, 0 failed"; }

# expect WHAT WANTED GOT
expect() {
  [ "$2" = "$3" ] || fail "$1: wanted '$2', got '$3'"
  passed=$((passed + 1))
}

# Shows a command's output only if it fails.
quietly() { "$@" >"$scratch/log" 2>&1 || fail "$(cat "$scratch/log")"$'\n'"failed: $*"; }

# refused WORDS COMMAND...
refused() {
  ! "${@:2}" >"$scratch/log" 2>&1 || fail "should have failed: ${*:2}"
  grep -qF -- "$1" "$scratch/log" || fail "$(cat "$scratch/log")"$'\n'"failed without saying '$1': ${*:2}"
  passed=$((passed + 1))
}

# Makes a git repository of the working tree's files at $scratch/pawl.
make_repository() {
  mkdir pawl
  git -C "$root" ls-files -z --cached --others --exclude-standard |
    tar -C "$root" --null --ignore-failed-read -cT - | tar -C pawl -x
  git -C pawl init -q -b main
  git -C pawl add .
  git -C pawl -c user.name=test -c user.email=test@example.com -c commit.gpgsign=false commit -qm Snapshot
}
