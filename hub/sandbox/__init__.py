"""How every child process is started, confined and ended."""
