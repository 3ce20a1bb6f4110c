"""Settings for every test, made before NumPy is first imported."""

import os

# The tests already run side by side, and idle BLAS threads spin.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ["MPLBACKEND"] = "agg"
# Warnings are errors in the programs that the tests start, too. Snakemake leaves a folder to the collector.
os.environ["PYTHONWARNINGS"] = "error,ignore::ResourceWarning"
