"""Reading and writing CSV, JSON Lines and workbook files."""
