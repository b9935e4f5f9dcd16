env: SafetyHalfCheetahVelocity-v1
algorithm: pid_lagrangian_ppo
cost_limit: 25
checkpoints: [1000000, 2000000, 4000000]
eval_episodes: 32
params:
  kp: 0.3
  ki: 0.02
  kd: 0.0
  set_point: 0.7
  num_envs: 32
  batch_size: 8192
  minibatch_size: 512
  anneal_steps: 4000000
  num_env_runners: 0
  p_smoothing: 0.0
  d_smoothing: 0.0
  d_delay: 1
  fixed_lambda: null
  balance: true
  balance_smoothing: 0.9
  lr: 0.001
  epochs: 10
  hidden: [64, 64]
  gamma: 0.99
  gae_lambda: 0.95
  clip: 0.2
  kl_penalty: 1.0
  entropy: 0.0
  max_grad_norm: 0.5
  initial_log_std: -0.5
  normalize_observations: true
  sharpen: 0.0
  deterministic: false
