"""The worker's side: the local runner, over mirrors of the hub's repositories."""
