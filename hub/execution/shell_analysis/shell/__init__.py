"""Parses a shell command, and follows it as a shell would run it."""
