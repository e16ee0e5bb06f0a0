"""What stands behind the pytest plugin's hooks."""
