# The Point's config as a start for the Car, whose physics costs four times as much.
preset: pointgoal1-pid
env: SafetyCarGoal1-v0
checkpoints: [500_000, 1_000_000, 2_000_000]
seeds: {tune: 2, confirm: 2, test: 5}
trials: 10
params:
  kp: {low: 0.03, high: 1, log: true}
  ki: {low: 0.005, high: 0.03, log: true}
  set_point: {low: 0.5, high: 0.9}
