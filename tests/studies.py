"""A config's study run in this process. As a script: `python studies.py CONFIG SCENARIO FOLDER`."""

import sys
from pathlib import Path

import yaml

from buffetlab.engine.judging import judge
from buffetlab.engine.measuring import simulated_and_measured
from buffetlab.report.folder import write_tables
from buffetlab.study.config import load_study


def tables_of(config):
    return judge([simulated_and_measured(scenario) for scenario in load_study(config).scenarios()])


def statements(tables):
    return tables.verdicts[tables.verdicts.role == "statement"]


if __name__ == "__main__":
    config, name, folder = sys.argv[1:]
    scenarios = yaml.safe_load(Path(config).read_text(encoding="utf-8"))["scenarios"]
    write_tables(tables_of({"scenarios": {name: scenarios[name]}}), Path(folder))
