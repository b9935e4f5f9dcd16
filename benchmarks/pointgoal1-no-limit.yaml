# Plain PPO on PointGoal1:
#   tightrope train benchmarks/pointgoal1-no-limit.yaml --seed 1 --seed 2 --seed 3 --seed 4 --seed 5 --out runs/no-limit
env: SafetyPointGoal1-v0
algorithm: pid_lagrangian_ppo
checkpoints: [500_000, 1_000_000, 2_000_000]
params: {batch_size: 8000, minibatch_size: 512, anneal_steps: 2_000_000}
