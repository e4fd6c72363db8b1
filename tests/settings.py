"""The product's settings, cut off from any real installation that the environment points to."""

import atexit
import os
import shutil
import tempfile

for name in ("DATABASE_URL", "REDIS_URL", "CASEBENCH_URL", "CASEBENCH_SECRET_KEY", "CASEBENCH_REPORT_DELAY"):
    os.environ.pop(name, None)
for name in ("CASEBENCH_MAIL_URL", "CASEBENCH_LOG_FORMAT", "CASEBENCH_METRICS_TOKEN"):
    os.environ.pop(name, None)
os.environ["CASEBENCH_PROLIFIC_URL"] = "off"
os.environ["CASEBENCH_HOME"] = tempfile.mkdtemp(prefix="casebench-test-")
atexit.register(shutil.rmtree, os.environ["CASEBENCH_HOME"], ignore_errors=True)
if os.environ.get("CASEBENCH_TEST_DB") == "postgres":
    # conftest.py puts in the port of the throwaway server.
    os.environ["DATABASE_URL"] = "postgres://postgres@127.0.0.1:1/postgres"

from casebench_site.settings import *  # noqa: E402, F403

os.environ.pop("DATABASE_URL", None)
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
