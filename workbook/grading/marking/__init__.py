"""`workbook mark`: the marking page. Start reading at `server.py`."""
