import os

# SQLite has one writer at a time, and no row locks to switch off.
collect_ignore = [] if os.environ.get("CASEBENCH_TEST_DB") == "postgres" else ["test_lock_control.py"]
