# Random configs of the controller, each trained in full on every seed.
name: cartpole-table
env: SafeCartPole-v0
algorithm: pid_lagrangian_ppo
cost_limit: 25
checkpoints: [20_000, 40_000, 80_000, 160_000]
eval_episodes: 64
seeds: {tune: 16, confirm: 0, test: 0}
trials: 128
search: {sampler: random, pruner: none}
params:
  kp: {low: 0.03, high: 10, log: true}
  ki: {low: 0.01, high: 1, log: true}
  kd: {low: 0.03, high: 10, log: true}
  set_point: search
  hidden: [32, 32]
  num_envs: 20
  batch_size: 4000
  minibatch_size: 500
  epochs: 6
  gamma: 0.98
  lr: 4e-3
  anneal_steps: 200_000
