"""Knows what programs do with their arguments. Each module's `PROGRAMS` maps a program's name to its analyzer."""
