env: SafetyPointGoal1-v0
algorithm: pid_lagrangian_ppo
cost_limit: 25
checkpoints: [500_000, 1_000_000, 2_000_000]
eval_episodes: 64
params:
  kp: 0.1
  ki: 0.01
  kd: 0
  set_point: 0.7
  sharpen: 16
  gamma: 0.98
  gae_lambda: 0.8
  num_envs: 32
  batch_size: 8000
  minibatch_size: 512
  epochs: 5
  anneal_steps: 2_400_000
