env: ConstrainedWalker2d-v0
algorithm: flowpg_ddpg
checkpoints: [25_000, 50_000, 100_000]
eval_episodes: 10
params:
  twin_critics: true
  policy_delay: 2
  target_noise: 0.2
  preactivation_penalty: 0.01
  flow_type: learned
  flow_couplings: 6
  flow_width: 64
  flow_steps: 10_000
  flow_samples: 300_000
  flow_softening: 0.1
