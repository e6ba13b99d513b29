"""Copies of the course for learners, instructors and classes, made from `notebooks/`."""
