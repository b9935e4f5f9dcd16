"""The RLlib classes that every algorithm shares. They move whole arrays, not episodes."""
