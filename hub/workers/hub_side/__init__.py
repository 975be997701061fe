"""The hub's side tracks the workers, assigns each checkout to one, and sends the runner's calls there."""
