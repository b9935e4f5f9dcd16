# The full controller on HalfCheetahVelocity. controllers.sh runs it beside the two simpler ones.
preset: halfcheetah-pid
checkpoints: [500_000, 750_000, 1_000_000]
eval_episodes: 16
seeds: {tune: 2, confirm: 2, test: 5}
trials: 12
test_defaults: false
params:
  kp: {low: 0.03, high: 3, log: true}
  ki: {low: 0.003, high: 0.3, log: true}
  kd: {low: 0.03, high: 3, log: true}
  set_point: {low: 0.4, high: 1}
  anneal_steps: 1_500_000
