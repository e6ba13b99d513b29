"""`workbook grade`: from submitted files to a gradebook. Start reading at `pipeline.py`."""
