# The demo: search the three gains on SafeCartPole.
name: cartpole-pid
env: SafeCartPole-v0
algorithm: pid_lagrangian_ppo
cost_limit: 25
checkpoints: [40_000, 80_000, 160_000]
eval_episodes: 64
seeds: {tune: 5}
trials: 24
params:
  kp: {low: 0.03, high: 10, log: true}
  ki: {low: 0.02, high: 1, log: true}
  kd: {low: 0.03, high: 10, log: true}
  # The controller settles at its set point, so aim below the limit to leave room for new seeds.
  set_point: 0.5
  hidden: [32, 32]
  num_envs: 20
  batch_size: 4000
  minibatch_size: 500
  epochs: 6
  gamma: 0.98
  lr: 4e-3
  anneal_steps: 200_000
