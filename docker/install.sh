#!/bin/sh
# Installs this checkout, at its pinned versions, into a virtual environment:
#   docker/install.sh cpu|cuda FOLDER
# It needs uv. The images and cluster.yaml both use it.
set -eu
cd "$(dirname "$0")/.."
build=$1
export VIRTUAL_ENV="$2"

[ -x "$VIRTUAL_ENV/bin/python" ] || uv venv --python 3.14.8 "$VIRTUAL_ENV"
case $build in
    cpu) uv pip install --constraint constraints.txt --torch-backend cpu torch ;;
    cuda) ;; # On Linux, torch's usual build brings the CUDA libraries with it.
    *) echo "give cpu or cuda, not $build" >&2 && exit 2 ;;
esac
uv pip install --constraint constraints.txt --compile-bytecode --reinstall-package tightrope ".[server]"
# Its own pins cannot be met beside RLlib's.
uv pip install --constraint constraints.txt --no-deps safety-gymnasium
