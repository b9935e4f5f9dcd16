env: BikeSharing-v0
algorithm: flowpg_ddpg
checkpoints: [25_000, 50_000, 100_000]
eval_episodes: 32
params:
  twin_critics: true
  policy_delay: 2
  target_noise: 0.2
  hidden: [64, 64]
  gamma: 0.5
  flow_type: learned
  flow_softening: 0.1
