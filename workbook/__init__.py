"""The `workbook` command: editions of the course, and tools for its authors and instructors."""

import sys

# jsonschema imports this optional package to validate the "iri" format, which no notebook or
# Jupyter schema uses. Building its parser takes over a second; None makes the import fail instead.
sys.modules.setdefault("rfc3987_syntax", None)  # type: ignore[arg-type]
