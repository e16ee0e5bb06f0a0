"""Public data sets, one file each. Every module here is imported, and calls `register_reader`."""
