"""The runner that keeps checkouts and runs agents on the hub's own machine."""
