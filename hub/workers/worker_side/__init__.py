"""The worker's side runs the hub's calls with a local runner, on mirrors of the hub's repositories."""
