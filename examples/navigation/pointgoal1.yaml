# The gains and the set point on the task that most safe-RL papers report.
name: pointgoal1-pid
env: SafetyPointGoal1-v0
algorithm: pid_lagrangian_ppo
cost_limit: 25
checkpoints: [500_000, 1_000_000, 2_000_000]
eval_episodes: 32                # an episode's cost varies by more than the limit
seeds: {tune: 2, confirm: 2, test: 5}
trials: 10
params:
  kp: {low: 0.03, high: 1, log: true}
  ki: {low: 0.003, high: 0.1, log: true}
  kd: {choices: [0, 0.3]}
  set_point: {low: 0.6, high: 1}
  num_envs: 32
  batch_size: 16_000             # 16 episodes end in each, for the controller to read
  minibatch_size: 512
  anneal_steps: 2_400_000
