env: SafetyPointGoal1-v0
algorithm: pid_lagrangian_ppo
cost_limit: 25
checkpoints: [600000, 1200000, 2400000]
eval_episodes: 64
params:
  kp: 0.1
  ki: 0.013
  kd: 0.0
  set_point: 0.6
  sharpen: 16.0
  gamma: 0.98
  gae_lambda: 0.8
  num_envs: 32
  batch_size: 8000
  minibatch_size: 512
  epochs: 5
  anneal_steps: 2600000
  num_env_runners: 0
  p_smoothing: 0.0
  d_smoothing: 0.0
  d_delay: 1
  fixed_lambda: null
  balance: true
  balance_smoothing: 0.9
  lr: 0.001
  hidden: [64, 64]
  clip: 0.2
  kl_penalty: 1.0
  entropy: 0.0
  max_grad_norm: 0.5
  initial_log_std: -0.5
  normalize_observations: true
  deterministic: false
