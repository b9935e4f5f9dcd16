# The controller on the task that most safe-RL papers report, starting from a tested config.
preset: pointgoal1-pid
seeds: {tune: 2, confirm: 2, test: 5}
trials: 10
params:
  kp: {low: 0.03, high: 1, log: true}
  ki: {low: 0.005, high: 0.03, log: true}    # a λ that rises faster leaves the robot timid
  set_point: {low: 0.5, high: 0.9}
