"""One package for each chat platform. Each imports `hub.api` and nothing else of the hub."""
