"""DDPG (Lillicrap et al., 2016), and three ways to keep its actions within a constraint."""
