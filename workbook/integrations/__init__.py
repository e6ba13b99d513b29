"""Adapters for JupyterLab, nbgrader and Gradescope."""
