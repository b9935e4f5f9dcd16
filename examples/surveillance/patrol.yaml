# The best settings found for one agent. Export it for `tightrope deploy` and `tightrope play`.
env: PersistentSurveillance-v0
algorithm: ddpg
checkpoints: [800_000, 1_600_000, 3_200_000]
eval_episodes: 128
seeds: {tune: 1, confirm: 0, test: 6}
objective: {maximize: peak_score}
params:
  heading: vector
  preactivation_penalty: 1e-3
  hidden: [128, 128, 128]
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
  anneal_steps: 3_200_000
