"""`python -m hub`, by which a service unit starts the hub whatever its PATH is."""

from hub.cli.main import main

main()
