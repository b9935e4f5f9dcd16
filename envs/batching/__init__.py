"""Turns a task, written once for many copies, into Gymnasium's two interfaces."""
