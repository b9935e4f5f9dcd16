"""Persistent surveillance (Kent, Richards and Johnson, 2020)."""
