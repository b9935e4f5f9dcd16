#!/bin/sh
# Starts one part of a cluster, with its calls to the outside switched off:
#   docker/start.sh head|worker|mlflow [options of `ray start` or `mlflow server`]
# The images, cluster.yaml and the tests all use it.
set -eu
part=$1
shift

export RAY_AUTH_MODE=token RAY_USAGE_STATS_ENABLED=0 RAY_USAGE_STATS_REPORT_URL=http://127.0.0.1:9/
export MLFLOW_DISABLE_TELEMETRY=true MLFLOW_MODEL_CATALOG_URI=
export MLFLOW_SERVER_ENABLE_JOB_EXECUTION=false MLFLOW_ENABLE_AI_GATEWAY=false
# Without this file, Ray asks cloud metadata addresses where it is running.
[ -e "$HOME/ray_bootstrap_config.yaml" ] || echo '{}' >"$HOME/ray_bootstrap_config.yaml"

case $part in
    head) exec ray start --head --disable-usage-stats "$@" ;;
    worker) exec ray start "$@" ;;
    mlflow) exec mlflow server --workers 1 --artifacts-destination "$HOME/mlflow/artifacts" "$@" ;;
    *) echo "give head, worker or mlflow, not $part" >&2 && exit 2 ;;
esac
