"""The file: its locks, schema and migrations, the ledger of loads, the versions of rows, and the calendar."""
