#!/usr/bin/env bash
# Usage: fuzz.sh [DURATION [REGEX]]
# Runs each fuzz target whose "package name" matches, for five minutes unless told otherwise.
# Go keeps a failing input under the package's testdata/fuzz, where it becomes a test.
set -euo pipefail
cd "$(dirname "$0")/.."
status=0
while read -r package name; do
  echo "== $package $name"
  go test "$package" -run '^$' -fuzz "^$name\$" -fuzztime "${1:-5m}" -fuzzminimizetime 100x </dev/null | tail -n 20 || status=1
done < <(git grep -E '^func Fuzz' -- '*_test.go' | sed -E 's|^(.*)/[^/]*:func (\w+).*|./\1 \2|' | grep -E "${2:-.}")
exit $status
