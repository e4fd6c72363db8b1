import os

# Before NumPy loads. Further threads of its linear algebra would spin on the cores that annotators need, and would
# make a result's last digit depend on the number of cores.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
