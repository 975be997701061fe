"""The hub's side: who the workers are, where each checkout goes, and the runner that reaches it there."""
