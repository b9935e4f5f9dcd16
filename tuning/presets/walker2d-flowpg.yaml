env: ConstrainedWalker2d-v0
algorithm: flowpg_ddpg
checkpoints: [25000, 50000, 100000]
eval_episodes: 10
params:
  twin_critics: true
  policy_delay: 2
  target_noise: 0.2
  preactivation_penalty: 0.01
  flow_type: auto
  flow_couplings: 4
  flow_width: 32
  flow_depth: 2
  flow_lr: 0.003
  flow_steps: 3000
  flow_minibatch_size: 512
  flow_softening: 0.01
  flow_sampler: auto
  flow_samples: 100000
  num_envs: 8
  batch_size: 200
  num_env_runners: 0
  normalize_observations: true
  lr: 0.001
  critic_lr: 0.001
  anneal_steps: null
  hidden: [128, 128]
  minibatch_size: 100
  updates_per_step: 1.0
  gamma: 0.99
  n_step: 1
  tau: 0.005
  noise: 0.1
  warmup_steps: 1000
  buffer_size: 1000000
  heading: vector
  flow_seed: 0
