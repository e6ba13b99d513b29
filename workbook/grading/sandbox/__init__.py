"""Execution of a submission in a sandbox. Only this package of `workbook` is visible there.

Outside the sandbox, `launcher` starts `runner` with a command from `bubblewrap`. Inside it,
`supervisor` forks a `worker` and enforces the limits. `protocol` defines what they exchange.
"""
