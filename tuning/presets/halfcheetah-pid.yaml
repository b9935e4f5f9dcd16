env: SafetyHalfCheetahVelocity-v1
algorithm: pid_lagrangian_ppo
cost_limit: 25
checkpoints: [1_000_000, 2_000_000, 4_000_000]
eval_episodes: 32
params:
  kp: 0.3
  ki: 0.02
  kd: 0
  set_point: 0.7
  num_envs: 32
  batch_size: 8192
  minibatch_size: 512
  anneal_steps: 4_000_000
