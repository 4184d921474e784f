#!/usr/bin/env bash
# Imports a small generated series with revisions, and prints it as known on two dates.
set -euo pipefail
vintagedb=$(cd "$(dirname "$1")" && pwd)/$(basename "$1")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

# Made-up monthly output. Each release adds a month and revises the two before it.
awk 'BEGIN {
  print "month,released,output"
  for (release = 2; release <= 7; release++)
    for (month = (release > 3 ? release - 3 : 1); month < release; month++)
      printf "2024-%02d-01,2024-%02d-15T13:30Z,%.1f\n", month, release, 100 + month * 0.8 - (release - month - 1) * 0.3
}' >generated.csv

run() { printf '\n$ vintagedb %s\n' "$*"; "$vintagedb" "$@"; }
run import demo.vdb macro generated.csv --symbol output --time-column month --as-of-column released --reconstructed=false
run read demo.vdb macro output --as-of 2024-04-01
run read demo.vdb macro output --as-of 2024-08-01
