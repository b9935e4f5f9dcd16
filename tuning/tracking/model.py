"""A policy folder as an MLflow model. Writing one needs no MLflow, and nothing is pickled."""

import platform
from importlib.metadata import version
from pathlib import Path
from typing import Any

from numpy.typing import ArrayLike, NDArray

from tightrope.algorithms.folders import write_atomically
from tightrope.algorithms.policy.files import load_policy
from tightrope.tuning.study_file.yaml_io import to_yaml


def make_model(folder: Path) -> None:
    """Add the files with which `mlflow.pyfunc.load_model` opens the policy in `folder`."""
    flavor = {"loader_module": __name__, "python_version": platform.python_version()}
    write_atomically(folder / "MLmodel", to_yaml({"flavors": {"python_function": flavor}}).encode())
    write_atomically(folder / "requirements.txt", f"tightrope>={version('tightrope')}\n".encode())


class PolicyModel:
    """What `load_model` wraps."""

    def __init__(self, folder: str) -> None:
        # Any MLflow model may name code to run, so whoever loads one has chosen to trust it.
        self.policy = load_policy(folder, trust_code=True)

    def predict(self, model_input: ArrayLike, params: dict[str, Any] | None = None) -> NDArray[Any]:
        """The policy's actions, as `act` gives them."""
        return self.policy.act(model_input)


_load_pyfunc = PolicyModel
