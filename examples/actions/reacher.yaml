# FlowPG: the flow's settings and DDPG's, searched together.
name: reacher-flowpg
env: ConstrainedReacher-v0
algorithm: flowpg_ddpg
checkpoints: [5000, 10_000, 20_000]
eval_episodes: 100
seeds: {tune: 2, confirm: 3, test: 5}
trials: 16
params:
  lr: {low: 2e-4, high: 3e-3, log: true}
  critic_lr: {low: 5e-4, high: 5e-3, log: true}
  noise: {low: 0.05, high: 0.5, log: true}
  flow_type: {choices: [gauge, learned]}
  flow_couplings: {low: 2, high: 4}
  flow_lr: {choices: [1e-3, 3e-3, 1e-2]}
  hidden: [64, 64]
  gamma: 0.95
