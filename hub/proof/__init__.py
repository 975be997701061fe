"""The gate: starts an app, looks at it in a browser, and judges it. It needs no hub."""
