# One fixed config. headings.sh runs it with each encoding of the heading, and compares them.
env: PersistentSurveillance-v0
algorithm: ddpg
checkpoints: [224_000, 448_000, 896_000]
eval_episodes: 64
seeds: {tune: 1, confirm: 0, test: 6}
objective: {maximize: peak_score}
params:
  heading: vector
  # A step costs far less than an update, so there are many steps to each.
  num_envs: 64
  batch_size: 3200
  warmup_steps: 9600
  buffer_size: 200_000
  minibatch_size: 256
  updates_per_step: 0.03
  gamma: 0.85
  n_step: 8
  noise: 0.06
  lr: 2e-3
  critic_lr: 2e-3
  anneal_steps: 896_000
