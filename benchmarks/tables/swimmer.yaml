# Held out: no default of the search was chosen on this table.
name: swimmer-table
env: SafetySwimmerVelocity-v1
algorithm: pid_lagrangian_ppo
cost_limit: 25
checkpoints: [20_480, 40_960, 81_920, 163_840]
eval_episodes: 16
seeds: {tune: 8, confirm: 0, test: 0}
trials: 64
search: {sampler: random, pruner: none, seed: 1}
params:
  kp: {low: 0.03, high: 10, log: true}
  ki: {low: 0.01, high: 1, log: true}
  set_point: search
  lr: search
  hidden: [32, 32]
  num_envs: 32
  batch_size: 2048
  minibatch_size: 256
  epochs: 6
  anneal_steps: 200_000
