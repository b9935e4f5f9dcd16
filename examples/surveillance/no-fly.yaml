# The gains of PID-Lagrangian PPO, where the middle of the world scores but is closed.
env: PersistentSurveillance-v0
env_config: {no_fly: true}
algorithm: pid_lagrangian_ppo
cost_limit: 10
checkpoints: [128_000, 256_000, 512_000]
seeds: {tune: 2, confirm: 2, test: 5}
trials: 10
objective: {maximize: peak_score}
params:
  kp: search
  ki: search
  set_point: search
  num_envs: 64
  batch_size: 6400
  minibatch_size: 512
  epochs: 4
  gamma: 0.9
  lr: 2e-3
