# Your own environment and algorithm, from the two files beside this one.
env: heater.py:Heater
env_config: {too_hot: 0.6}
max_episode_steps: 100
algorithm: capped.py:CappedPPO
cost_limit: 10
checkpoints: [25_000, 50_000, 100_000]
seeds: {tune: 2, confirm: 3, test: 5}
trials: 10
params:
  kp: search
  ki: search
  lambda_cap: search
  set_point: 0.7
  hidden: [32, 32]
