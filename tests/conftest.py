import os

import pytest
from hypothesis import settings
from threadpoolctl import threadpool_limits

# For the tests that read MLflow's database themselves.
os.environ |= {"MLFLOW_DISABLE_TELEMETRY": "true", "MLFLOW_MODEL_CATALOG_URI": ""}
os.environ["MLFLOW_HTTP_REQUEST_MAX_RETRIES"] = "0"
# Idle threads spin, and the tests run side by side.
os.environ |= {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
threadpool_limits(1)
# No test may send a study to the developer's own server.
os.environ.pop("MLFLOW_TRACKING_URI", None)

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="module")
def ray_running():
    from tightrope.algorithms import local_ray

    with local_ray():
        yield
