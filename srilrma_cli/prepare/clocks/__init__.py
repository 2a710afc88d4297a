"""The former names of `prepare/sync/`, which `checks.py` still imports."""
