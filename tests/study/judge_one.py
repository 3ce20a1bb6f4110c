"""Simulate and judge one scenario of fault_study.yaml: `python judge_one.py SCENARIO FOLDER`."""

import sys
from importlib import import_module
from pathlib import Path

import yaml

from buffetlab.study.config import load_study
from buffetlab.study.judge import judge

name, folder = sys.argv[1:]
scenarios = yaml.safe_load(Path(__file__).with_name("fault_study.yaml").read_text())["scenarios"]
judge(
    load_study({"scenarios": {name: scenarios[name]}}),
    lambda scenario: import_module(scenario.module).simulate(scenario.spec, 0, scenario.replicates),
    Path(folder),
)
