# The gains and the set point on a MuJoCo task.
env: SafetyHalfCheetahVelocity-v1
algorithm: pid_lagrangian_ppo
cost_limit: 25
checkpoints: [250_000, 500_000, 1_000_000]
eval_episodes: 16
seeds: {tune: 2, confirm: 3, test: 5}
trials: 10
params:
  kp: {low: 0.1, high: 3, log: true}
  ki: {low: 0.01, high: 0.3, log: true}
  kd: {choices: [0, 0.3, 1]}
  set_point: {low: 0.4, high: 0.9}
  num_envs: 32
  batch_size: 4096
  minibatch_size: 512
  anneal_steps: 1_200_000
