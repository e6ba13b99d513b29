"""The pages that `workbook export` writes: lessons to read, and sheets to teach from."""
