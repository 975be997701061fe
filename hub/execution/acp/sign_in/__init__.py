"""Keeps the operator and every agent process on the same sign-in, whichever of them renews it."""
