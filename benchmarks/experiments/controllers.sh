#!/bin/sh
# PID, integral control and a fixed λ, each with the same search. Further options go to each run:
#   benchmarks/experiments/controllers.sh cartpole|halfcheetah FOLDER [--set KEY=VALUE]...
set -eu
study=$(dirname "$0")/pid-$1.yaml out=$2
shift 2

tightrope run "$study" --out "$out/pid" --set name=pid "$@"
tightrope run "$study" --out "$out/integral" --set name=integral "$@" \
    --set params.kp=0 --set params.kd=0
tightrope run "$study" --out "$out/fixed" --set name=fixed "$@" \
    --set params.kp=0 --set params.ki=0 --set params.kd=0 --set params.set_point=1 \
    --set "params.fixed_lambda={low: 0.1, high: 30, log: true}"
tightrope compare "$out/pid" "$out/integral" "$out/fixed" --out "$out/comparison.html"
