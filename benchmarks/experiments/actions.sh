#!/bin/sh
# DDPG with projection, NFWPO, and FlowPG with each kind of flow, at equal settings:
#   benchmarks/experiments/actions.sh reacher|halfcheetah|hopper|walker2d|bikes FOLDER [--set KEY=VALUE]...
set -eu
task=$1 learned=$(dirname "$0")/actions/$1.yaml out=$2
shift 2

train() {
    name=$1
    shift
    tightrope train "$@" --out "$out/runs/$name" --set name="$name" --seed 2000 --seed 2001 --seed 2002
}

mkdir -p "$out"
plain=$out/plain.yaml
grep -v '^ *flow_' "$learned" >"$plain"
# NFWPO's paper takes a shorter step on HalfCheetah.
if [ "$task" = halfcheetah ]; then step=0.01; else step=0.05; fi

train projection "$plain" --set algorithm=ddpg_projection "$@"
# Its loss is as small as its step, so a penalty that suits the others would outweigh it.
train nfwpo "$plain" --set algorithm=nfwpo --set params.frank_wolfe_step=$step \
    --set params.preactivation_penalty=0 "$@"
train learned "$learned" "$@"
# Whole numbers have no gauge flow.
[ "$task" = bikes ] || train gauge "$plain" "$@"
tightrope compare "$out"/runs/* --out "$out/comparison.html"
