"""Markers' spreadsheets: write them, and merge their edits into the decision log."""
