"""What a tool call would do, worked out without running it."""
