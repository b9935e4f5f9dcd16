env: SafeCartPole-v0
algorithm: pid_lagrangian_ppo
cost_limit: 25
checkpoints: [20000, 40000, 80000, 160000]
eval_episodes: 128
params:
  kp: 0.2805
  ki: 0.1103
  kd: 0.1293
  set_point: 0.4916
  hidden: [32, 32]
  num_envs: 20
  batch_size: 4000
  minibatch_size: 500
  epochs: 6
  gamma: 0.98
  lr: 0.004
  anneal_steps: 200000
  num_env_runners: 0
  p_smoothing: 0.0
  d_smoothing: 0.0
  d_delay: 1
  fixed_lambda: null
  balance: true
  balance_smoothing: 0.9
  gae_lambda: 0.95
  clip: 0.2
  kl_penalty: 1.0
  entropy: 0.0
  max_grad_norm: 0.5
  initial_log_std: -0.5
  normalize_observations: true
  sharpen: 0.0
  deterministic: false
