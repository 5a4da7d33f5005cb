# shellcheck shell=bash
# Sourced by the scripts here: counts checks, and enters a new module outside the checkout.
set -euo pipefail

root=$(cd "$(dirname "$0")/../.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export GOWORK=off GOTOOLCHAIN=local

passed=0 failed=0
# check NAME COMMAND... shows the command's output only if it fails.
check() {
  if "${@:2}" >"$scratch/log" 2>&1; then
    passed=$((passed + 1))
    echo "ok    $1"
  else
    failed=$((failed + 1))
    echo "FAIL  $1"
    cat "$scratch/log"
  fi
}

summary() {
  echo "$1: $passed passed, $failed failed"
  [ $failed = 0 ] && [ $passed != 0 ]
}

module=$root/bindings/go
use_checkout() { go mod edit -require example.com/pawl@v0.0.0 -replace "example.com/pawl=$module"; }

# The standard library compiles sooner without optimisation.
# shellcheck disable=SC2034 # Some of the scripts use it.
unoptimised='-gcflags=all=-N -l -dwarf=false'

mkdir "$scratch/user"
cd "$scratch/user"
tail -n +3 "$root/tests/go-install/program.go" >main.go # Without its build constraint.
go mod init user 2>/dev/null
