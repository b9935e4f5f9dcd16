import pickle
from pathlib import Path

import numpy as np
import pytest
from ray import tune
from ray.rllib.algorithms.algorithm import Algorithm

import toys
from devices import DEVICES, NEEDS_A_GPU
from studies import SMALL_DDPG, SMALL_FLOW
from tightrope.algorithms import DDPG, NFWPO, DDPGProjection, FlowPGDDPG, PIDLagrangianPPO
from tightrope.algorithms.errors import DivergedError

pytestmark = pytest.mark.usefixtures("ray_running")

BALL = {"type": "ball", "radius": 0.3}
TD3 = {"twin_critics": True, "policy_delay": 2, "target_noise": 0.2}


def config_for(algorithm, env="toys:Aim", seed=0, **settings):
    config = algorithm.get_default_config().environment(env).debugging(seed=seed)
    config.working_dir = str(Path(toys.__file__).parent)
    return config.training(**({"constraint": BALL} if "Aim" in env else {}) | settings)


def small(algorithm, env="toys:Aim", **settings):
    flow = SMALL_FLOW if algorithm is FlowPGDDPG else {}
    return config_for(algorithm, env, **SMALL_DDPG | flow | settings)


def progress(algorithm, iterations):
    return [(algorithm.train(), algorithm.progress)[1] for _ in range(iterations)]


@pytest.mark.parametrize(
    ("algorithm", "settings", "best"),
    [
        (FlowPGDDPG, {}, 3),
        (FlowPGDDPG, {"flow_type": "learned", **TD3}, 3),
        (FlowPGDDPG, {"constraint": {"type": "ball", "radius": 1e-3}}, 0.01),
        (FlowPGDDPG, {"constraint": {"type": "sets:ExactRing"}}, 8),
        (DDPGProjection, {}, 3),
        (NFWPO, {}, 3),
        (DDPG, {}, 3),
        *(
            pytest.param(algorithm, {"device": "cuda"}, 3, marks=NEEDS_A_GPU, id="cuda")
            for algorithm in (FlowPGDDPG, DDPGProjection, NFWPO)
        ),
    ],
)
def test_reaches_the_best_return_within_the_set(algorithm, settings, best):
    trained = config_for(algorithm, hidden=[32, 32], gamma=0.5, **settings).build_algo()
    progress(trained, 20)
    played = trained.play()
    assert 0.95 * best < played.returns.mean() < 1.001 * best
    if algorithm is FlowPGDDPG and not settings:
        assert trained.violations["violations"] == played.violations.sum() == 0
    if algorithm is DDPG:
        assert played.violations.mean() == played.costs.mean() == 10
        assert played.saturations.mean() > 0.1


@pytest.mark.parametrize("algorithm", [DDPG, DDPGProjection, NFWPO, FlowPGDDPG])
def test_all_but_plain_ddpg_replay_what_was_executed(algorithm):
    learned = {"flow_type": "learned"} if algorithm is FlowPGDDPG else {}
    trained = small(algorithm, **learned).build_algo()
    progress(trained, 2)
    (steps,) = trained.learner_group.foreach_learner(lambda learner: learner.updater.replay[:])
    lengths = np.linalg.norm(steps.get().actions, axis=1)
    assert trained.violations["violations"] > 0
    assert (lengths.max() <= 0.3 + 1e-6) == (algorithm is not DDPG)
    if algorithm is DDPG:
        over = lengths[lengths > 0.3]
        size = np.maximum(over - 0.3, over**2 - 0.09).sum()
        assert trained.violations == pytest.approx(
            {"violations": len(over), "violation_size": size}
        )


def test_ppo_learns_to_stay_within_an_action_constraint():
    trained = config_for(PIDLagrangianPPO, cost_limit=2, initial_log_std=-2.5).build_algo()
    progress(trained, 50)
    played = trained.play()
    assert played.violations.mean() == played.costs.mean() < 3
    assert played.returns.mean() > 1.5


def test_a_seed_decides_everything_and_evaluation_changes_nothing(tmp_path):
    expected = progress(small(FlowPGDDPG).build_algo(), 4)
    cached = small(FlowPGDDPG, flow_cache=str(tmp_path))
    for _ in range(2):
        evaluated = cached.evaluation(evaluation_interval=1, evaluation_duration=3).build_algo()
        assert progress(evaluated, 4) == expected
    assert evaluated.train()["evaluation"]["env_runners"]["episode_violations_mean"] == 0
    for other in ({"seed": 1}, {"flow_seed": 1}):
        assert progress(small(FlowPGDDPG, **other).build_algo(), 4) != expected


@pytest.mark.parametrize(
    ("algorithm", "env", "settings"),
    [
        (FlowPGDDPG, "ConstrainedHopper-v0", TD3),
        (FlowPGDDPG, "BikeSharing-v0", {"buffer_size": 250}),
        pytest.param(
            FlowPGDDPG,
            "toys:Aim",
            {"num_env_runners": 2, "constraint": {"type": "sets:ExactRing"}},
            marks=pytest.mark.long,
        ),
        (NFWPO, "ConstrainedHalfCheetah-v0", {"warmup_steps": 400}),
        (DDPGProjection, "ConstrainedReacher-v0", {"updates_per_step": 0.333}),
        (DDPG, "ConstrainedWalker2d-v0", {}),
    ],
)
@pytest.mark.parametrize("device", DEVICES)
def test_training_continues_exactly_from_a_checkpoint(algorithm, env, settings, device, tmp_path):
    original = small(algorithm, env, **settings, device=device).build_algo()
    progress(original, 3)
    assert str(original.get_module().agent.networks.flat.device).startswith(device)
    state = pickle.dumps(original.get_state())
    original.save_to_path(tmp_path)
    expected = progress(original, 3), original.get_module().weights.tolist()

    original.set_state(pickle.loads(state))
    assert (progress(original, 3), original.get_module().weights.tolist()) == expected
    original.stop()
    restored = Algorithm.from_checkpoint(str(tmp_path))
    assert (progress(restored, 3), restored.get_module().weights.tolist()) == expected
    restored.stop()


@pytest.mark.long
def test_trains_saves_and_restores_under_a_plain_tuner(tmp_path):
    config = small(FlowPGDDPG, "toys.py:Aim", flow_lr=tune.grid_search([1e-3, 1e-2]))
    run_config = tune.RunConfig(
        storage_path=str(tmp_path),
        stop={"num_env_steps_sampled_lifetime": 300},
        checkpoint_config=tune.CheckpointConfig(checkpoint_at_end=True),
        verbose=0,
    )
    results = tune.Tuner(FlowPGDDPG, param_space=config, run_config=run_config).fit()
    assert (len(results), results.num_errors) == (2, 0)
    for result in results:
        same = small(FlowPGDDPG, "toys.py:Aim", flow_lr=result.config["flow_lr"])
        assert result.metrics["env_runners"]["violations_lifetime"] == 0
        restored = Algorithm.from_checkpoint(result.checkpoint)
        assert progress(restored, 2) == progress(same.build_algo(), 5)[3:]


def test_an_algorithm_that_does_not_fit_is_refused_when_built():
    with pytest.raises(ValueError, match="needs continuous actions"):
        config_for(DDPG, "SafeCartPole-v0").build_algo()
    with pytest.raises(ValueError, match="needs an action constraint"):
        config_for(FlowPGDDPG, "toys:Effort").build_algo()


@pytest.mark.parametrize("algorithm", [FlowPGDDPG, DDPGProjection])
def test_an_observation_that_is_nan_is_named(algorithm):
    trained = small(algorithm, "toys:BlindedAim").build_algo()
    with pytest.raises(DivergedError, match="in the observations"):
        progress(trained, 10)
