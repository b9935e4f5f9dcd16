# FlowPG on whole numbers. The demand is symmetric, so "move nothing" is hard to beat.
name: bikes-flowpg
env: BikeSharing-v0
algorithm: flowpg_ddpg
checkpoints: [10_000, 20_000, 40_000]
seeds: {tune: 2, confirm: 0, test: 0}    # a first look; a result to publish needs all three
trials: 4
params:
  lr: {low: 2e-4, high: 2e-3, log: true}
  noise: {low: 0.05, high: 0.3}
  flow_softening: {choices: [0.01, 0.03]}
  hidden: [64, 64]
  gamma: 0.5
