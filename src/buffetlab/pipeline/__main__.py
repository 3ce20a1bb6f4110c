"""`python -m buffetlab.pipeline PLAN JOB [ARGUMENT ...]`: what the rules start."""

import gc
import sys
from importlib import import_module
from pathlib import Path

from buffetlab.base.errors import InputError
from buffetlab.pipeline.plan import Plan

MODULES = {"simulate": "simulating", "measure": "measuring"}

if __name__ == "__main__":
    path, job, *arguments = sys.argv[1:]
    # Imports make a million objects and no garbage, and collecting among them is a fifth of a short job.
    gc.set_threshold(100_000)
    try:
        plan = Plan.load(Path(path))
        sys.path[:0] = plan.module_folders
        getattr(import_module(f"buffetlab.pipeline.{MODULES.get(job, 'publishing')}"), job)(plan, *arguments)
    except (InputError, OSError) as error:
        sys.exit(f"Error: {error}")
    gc.freeze()
