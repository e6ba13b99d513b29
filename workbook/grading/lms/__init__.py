"""Rosters and file names of learning management systems (LMS): Canvas, Moodle and plain tables."""
