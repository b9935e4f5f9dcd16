# FlowPG with TD3's three changes. The paper trains for 1,000,000 steps; this is the start.
name: walker2d-flowpg
env: ConstrainedWalker2d-v0
algorithm: flowpg_ddpg
checkpoints: [10_000, 50_000, 100_000]
eval_episodes: 8
seeds: {tune: 2, confirm: 0, test: 0}    # a first look; a result to publish needs all three
trials: 3
params:
  lr: {low: 5e-4, high: 2e-3, log: true}
  noise: {low: 0.1, high: 0.3}
  twin_critics: true
  policy_delay: 2
  target_noise: 0.2
