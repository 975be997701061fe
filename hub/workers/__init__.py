"""Checkouts, agents and the gate on other machines. `desk` is the hub's side, and `host` the worker's."""
