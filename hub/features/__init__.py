"""Nightdesk's features. Each folder has a `feature.py`, and others see only its `api.py`."""
