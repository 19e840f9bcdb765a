#!/bin/sh
# Runs inside the image: the demo must finish on the kernels that were compiled ahead.
set -eu

out=$(mktemp -d)
status=0
NUMBA_DEBUG_CACHE=1 PYTHONUNBUFFERED=1 adwf demo "$out/demo" >"$out/log" 2>&1 || status=$?
grep -v '^\[cache\]' "$out/log"
test "$status" -eq 0
test -s "$out/demo/derivatives/group/results.tsv"
test -s "$out/demo/derivatives/group/report.html"
grep -q 'data loaded from' "$out/log"
if grep 'data saved to' "$out/log"; then
    echo "These kernels were compiled at run time: make docker/warm_up.py reach them." >&2
    exit 1
fi
