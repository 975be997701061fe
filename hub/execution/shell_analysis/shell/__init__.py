"""Reading a shell command, and following it as a shell would."""
