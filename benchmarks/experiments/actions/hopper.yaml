env: ConstrainedHopper-v0
algorithm: flowpg_ddpg
checkpoints: [25_000, 50_000, 100_000]
eval_episodes: 10
params:
  twin_critics: true
  policy_delay: 2
  target_noise: 0.2
  flow_type: learned
  flow_softening: 0.1
