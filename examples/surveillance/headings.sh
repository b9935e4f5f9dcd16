#!/bin/sh
# The three encodings of a heading, and the last again with a penalty on its outputs:
#   examples/surveillance/headings.sh [FOLDER]
set -eu
study=$(dirname "$0")/headings.yaml out=${1:-runs/headings}

for heading in angle sincos vector; do
    tightrope run "$study" --out "$out/$heading" --set name=$heading --set params.heading=$heading
done
tightrope run "$study" --out "$out/penalised" --set name=penalised --set params.preactivation_penalty=1e-3
tightrope compare "$out/angle" "$out/sincos" "$out/vector" "$out/penalised" --out "$out/comparison.html"
