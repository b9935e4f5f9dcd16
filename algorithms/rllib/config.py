"""An `AlgorithmConfig` whose training settings are an algorithm's declared parameters."""

from pathlib import Path
from typing import Any, Self

from ray.rllib.algorithms.algorithm_config import AlgorithmConfig
from ray.rllib.core.rl_module.rl_module import RLModuleSpec
from ray.util import log_once

from tightrope.algorithms.params import Params
from tightrope.algorithms.rllib.runner import ArrayEnvRunner
from tightrope.algorithms.stores import located
from tightrope.envs.errors import did_you_mean

#: Stock settings that would be ignored, and what to set in their place.
REPLACED = {
    "train_batch_size": "batch_size",
    "_train_batch_size_per_learner": "batch_size",
    "num_epochs": "epochs",
    "num_envs_per_env_runner": "num_envs",
    "grad_clip": "max_grad_norm",
    "_model_config": "hidden",
    "model": "hidden",
    "num_learners": "device",
    "evaluation_duration_unit": "evaluation_duration, in episodes,",
}
#: What `training` takes beside the parameters.
SETTINGS = ("cost_limit", "max_episode_steps", "constraint", "env_metrics", "flow_cache", "device")


class ArrayConfig(AlgorithmConfig):
    """Each parameter is an attribute, so Tune can search it. Values are checked on build."""

    def __init__(self, algo_class: Any = None) -> None:
        super().__init__(algo_class=algo_class)
        # RLlib copies a config by filling an empty one.
        self.params_class: type[Params] = algo_class.params_class if algo_class else Params
        for name, field in self.params_class.model_fields.items():
            setattr(self, name, field.get_default(call_default_factory=True))
        #: The bound on an episode's mean undiscounted cost, or None.
        self.cost_limit: float | None = None
        #: A torch device for learning. None follows `num_gpus_per_learner`.
        self.device: str | None = None
        #: A time limit for episodes, beside the environment's own.
        self.max_episode_steps: int | None = None
        #: An action constraint for the environment, as a study file gives it.
        self.constraint: dict[str, Any] | None = None
        #: Entries of the environment's `info` to evaluate, as a study file's `metrics` gives them.
        self.env_metrics: dict[str, Any] | None = None
        #: A folder, or an `s3://` URI, in which runs share their trained flows.
        self.flow_cache: str | None = None
        #: The description of the environment's constraint, its own or the one above.
        self.found_constraint: dict[str, Any] | None = None
        #: The length of an episode as the check of the environment found it, for staggering.
        self.probed_horizon: int | None = None
        #: The folder that a user's files are relative to. Tune runs trials in another.
        self.working_dir = str(Path.cwd())
        #: The seed as the runners and the learner read it; see `ArrayAlgorithm.setup`.
        self.run_seed: int | None = None

        self.env_runner_cls = ArrayEnvRunner
        self.evaluation_duration = 32
        # Runners keep no weights or connectors to merge. A lost one must not shrink the batch.
        self.merge_env_runner_states = False
        self.broadcast_env_runner_states = False
        self.restart_failed_env_runners = False

    def training(self, **settings: Any) -> Self:
        """Set any of the algorithm's parameters, or of `SETTINGS`."""
        known = [*self.params_class.model_fields, *SETTINGS]
        for name, value in settings.items():
            # RLlib passes `model` and `optimizer` through here when it rebuilds a config.
            if name not in (*known, "model", "optimizer"):
                raise ValueError(f"unknown parameter '{name}'.{did_you_mean(name, known)}")
            setattr(self, name, value)
        return self

    @property
    def params(self) -> Any:
        """The parameters, checked."""
        names = self.params_class.model_fields
        return self.params_class(**{name: getattr(self, name) for name in names})

    def get_default_learner_class(self) -> Any:
        return self.algo_class.learner_class

    def get_default_rl_module_spec(self) -> RLModuleSpec:
        return RLModuleSpec(module_class=self.algo_class.module_class)

    @property
    def _model_config_auto_includes(self) -> dict[str, Any]:
        return {
            "params": self.params.model_dump(),
            "seed": self.run_seed,
            "constraint": self.found_constraint,
            "working_dir": self.working_dir,
            "flow_cache": self.flow_cache and located(self.flow_cache, self.working_dir),
        }

    def get_state(self) -> dict[str, Any]:
        # RLlib drops every setting that equals −1, its mark for a deprecated one. It also drops
        # the algorithm's class, which names the learner of a user's variant.
        own = (*self.params_class.model_fields, "cost_limit", "algo_class")
        return super().get_state() | {name: getattr(self, name) for name in own}

    def build_learner_connector(self, *args: Any, **kwargs: Any) -> None:
        """None: a rollout reaches the learner as it is."""

    def validate(self) -> None:
        # Uses up a notice that advises RLlib's old API stack, where these algorithms do not run.
        log_once(f"{self.algo_class.__name__}_on_new_api_stack")
        super().validate()
        defaults = vars(type(self)(self.algo_class))
        known = [*defaults, *dict(self.params), "class"]
        for name, value in vars(self).items():
            if name in REPLACED and value != defaults[name]:
                instead = REPLACED[name]
                hint = f"; set {instead} instead" if instead.split(",")[0] in known else ""
                raise ValueError(f"{name.lstrip('_')} has no effect{hint}")
            if name not in known and not name.startswith("_"):
                raise ValueError(f"unknown setting '{name}'.{did_you_mean(name, known)}")
        if self.cost_limit is not None and not 0 <= self.cost_limit < float("inf"):
            raise ValueError(f"cost_limit must be 0 or more, or None, not {self.cost_limit}")
