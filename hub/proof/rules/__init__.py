"""Holds the general rules by which a route fails. Each judges plain values, and none touches the browser."""
