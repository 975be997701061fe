"""Runs checkouts, agents and the gate on other machines.

`hub_side` runs in the hub, and `worker_side` in each worker. The modules beside them are used by both.
"""
