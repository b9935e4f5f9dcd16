"""A search of PID gains written the usual way: stock RLlib PPO, OptunaSearch and MLflow's callback.

The arguments are a study file for SafeCartPole, as JSON, a folder to write to, and `tracked` or
`untracked`. The last line printed is the number of steps trained.
"""

import json
import os
import sys
from pathlib import Path
from typing import Any

os.environ |= {"MLFLOW_DISABLE_TELEMETRY": "true", "MLFLOW_MODEL_CATALOG_URI": ""}

import gymnasium as gym
import numpy as np
import plain_cartpole
from ray import cloudpickle, tune
from ray.air.integrations.mlflow import MLflowLoggerCallback
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.callbacks.callbacks import RLlibCallback
from ray.rllib.core.rl_module.default_model_config import DefaultModelConfig
from ray.tune.search.optuna import OptunaSearch

# Stock Ray makes connections to the outside. This one also starts faster, in the peer's favour.
from tightrope.algorithms import local_ray


class Penalised(gym.Wrapper):
    multiplier = 0.0

    def step(self, action: Any) -> tuple[Any, ...]:
        observation, reward, terminated, truncated, info = self.env.step(action)
        penalised = (reward - self.multiplier * info["cost"]) / (1 + self.multiplier)
        return observation, penalised, terminated, truncated, info | {"reward": reward}


class Controller(RLlibCallback):
    integral, last_cost = 0.0, None

    def on_episode_end(
        self, *, episode: Any, prev_episode_chunks: list[Any], metrics_logger: Any, **_: Any
    ) -> None:
        infos = [info for part in [*prev_episode_chunks, episode] for info in part.get_infos()[1:]]
        for name in ("reward", "cost"):
            metrics_logger.log_value(name, sum(info[name] for info in infos), window=20)

    def on_train_result(self, *, algorithm: Any, result: dict[str, Any], **_: Any) -> None:
        gains, cost = algorithm.config.env_config, result["env_runners"]["cost"]
        error = cost / gains["limit"] - gains["set_point"]
        rise = max(0.0, cost - (cost if self.last_cost is None else self.last_cost))
        self.integral, self.last_cost = max(0.0, self.integral + error), cost
        terms = [error, self.integral, rise / gains["limit"]]
        multiplier = max(0.0, float(np.dot([gains[k] for k in ("kp", "ki", "kd")], terms)))
        algorithm.env_runner.env.unwrapped.set_attr("multiplier", multiplier)
        result["score"] = result["env_runners"]["reward"] - 100 * max(0.0, cost - gains["limit"])


def config_for(study: dict[str, Any]) -> PPOConfig:
    params = study["params"]
    searched = {
        name: (tune.loguniform if own.get("log") else tune.uniform)(own["low"], own["high"])
        for name, own in params.items()
        if isinstance(own, dict)
    }
    return (
        PPOConfig()
        .environment("SafeCartPole", env_config=searched | {"limit": study["cost_limit"]})
        .env_runners(num_env_runners=0, num_envs_per_env_runner=params["num_envs"])
        .learners(num_learners=0)
        .rl_module(
            model_config=DefaultModelConfig(fcnet_hiddens=params["hidden"], vf_share_layers=False)
        )
        .training(
            train_batch_size_per_learner=params["batch_size"],
            minibatch_size=params["minibatch_size"],
            num_epochs=params["epochs"],
            lr=params["lr"],
            gamma=params["gamma"],
            lambda_=0.95,
            clip_param=0.2,
            vf_clip_param=float("inf"),
        )
        .evaluation(
            evaluation_interval=study["checkpoints"][0] // params["batch_size"],
            evaluation_duration=study["eval_episodes"],
        )
        .callbacks(Controller)
        .debugging(seed=0, log_sys_usage=False)
    )


def search(study: dict[str, Any], folder: Path, *, tracked: bool) -> int:
    cloudpickle.register_pickle_by_value(plain_cartpole)
    tracker = MLflowLoggerCallback(f"sqlite:///{folder}/mlflow.db", experiment_name="stock")
    with local_ray():
        tune.register_env("SafeCartPole", lambda _: Penalised(plain_cartpole.SafeCartPole()))
        results = tune.Tuner(
            "PPO",
            param_space=config_for(study).to_dict(),
            tune_config=tune.TuneConfig(
                search_alg=OptunaSearch(seed=0),
                metric="score",
                mode="max",
                num_samples=study["trials"],
            ),
            run_config=tune.RunConfig(
                storage_path=str(folder),
                stop={"num_env_steps_sampled_lifetime": study["checkpoints"][-1]},
                callbacks=[tracker] if tracked else [],
                verbose=0,
            ),
        ).fit()
    if results.errors:
        raise results.errors[0]
    best = results.get_best_result().metrics["env_runners"]
    print(f"Its best trial trains at return {best['reward']:.0f} and cost {best['cost']:.1f}")
    return sum(int(own.metrics["num_env_steps_sampled_lifetime"]) for own in results)


if __name__ == "__main__":
    print(search(json.loads(sys.argv[1]), Path(sys.argv[2]), tracked=sys.argv[3] == "tracked"))
