# The paper's flow alone, with no RL. Checkpoints count gradient steps.
name: walker2d-flow
env: ConstrainedWalker2d-v0
algorithm: flow
objective: {maximize: flow_harmonic_mean}
checkpoints: [1000, 2000, 4000]
seeds: {tune: 2, confirm: 3, test: 5}
trials: 16
params:
  flow_type: learned
  flow_couplings: search
  flow_width: {choices: [32, 64]}
  flow_lr: search
  flow_softening: {low: 0.005, high: 0.05, log: true}
