"""PID-Lagrangian PPO (Stooke, Achiam and Abbeel, 2020)."""
