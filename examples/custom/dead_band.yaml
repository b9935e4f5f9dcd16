# A Gymnasium task under an action constraint of your own, from the file beside this one.
env: Reacher-v5
constraint:
  type: dead_band.py:DeadBand
  least: 0.05
  most: 0.3
  states: {std: 5}
algorithm: flowpg_ddpg
checkpoints: [5000, 10_000, 20_000]
seeds: {tune: 2, confirm: 3, test: 5}
trials: 4
params:
  lr: search
  noise: search
  hidden: [64, 64]
