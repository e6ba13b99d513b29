"""Merge a learner's notebook with a newer version of it. Start reading at `merge.py`."""
