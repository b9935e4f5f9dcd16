# One config at one scale of the reward. scales.py runs it at three, with and without `balance`.
env: ../peers/plain_cartpole.py:SafeCartPole
algorithm: pid_lagrangian_ppo
cost_limit: 25
checkpoints: [40_000, 80_000, 160_000]
eval_episodes: 64
params:
  set_point: 0.7
  hidden: [32, 32]
  num_envs: 20
  batch_size: 4000
  minibatch_size: 500
  epochs: 6
  gamma: 0.98
  lr: 4e-3
  anneal_steps: 200_000
