"""Nightdesk: the hub between a team's chat and its coding agents. Plug-ins import `hub.api`."""
