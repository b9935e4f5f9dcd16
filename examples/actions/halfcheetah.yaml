# FlowPG with TD3's three changes. The paper trains for 1,000,000 steps; this is the start.
name: halfcheetah-flowpg
env: ConstrainedHalfCheetah-v0
algorithm: flowpg_ddpg
checkpoints: [10_000, 20_000, 40_000]
eval_episodes: 8
seeds: {tune: 2, confirm: 0, test: 0}    # a first look; a result to publish needs all three
trials: 4
params:
  lr: {low: 3e-4, high: 1.5e-3, log: true}
  noise: {low: 0.1, high: 0.3}
  flow_couplings: {choices: [2, 4]}
  twin_critics: true
  policy_delay: 2
  target_noise: 0.2
