"""Works out what a tool call would do, without running it.

`calls.py` is the entry point. `shell` parses a command and follows its control flow, and `programs` knows what each
program does with its arguments. Remembered rules hash the reasons of effects, so do not reword those.
"""
