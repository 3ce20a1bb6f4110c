"""Small studies run in this process, from config to tables."""

from importlib import import_module

import pytest
import yaml

from buffetlab.study.config import HOME, load_study
from buffetlab.study.exhibits import extract
from buffetlab.study.judge import judge


def _tabulate(config, results):
    study = load_study(config)
    samples = {
        name: import_module(scenario.module).simulate(scenario.spec, 0, scenario.replicates)
        for name, scenario in study.scenarios.items()
    }
    for step in (judge, extract):
        step(study, lambda scenario: samples[scenario.name], results)
    return results


@pytest.fixture(scope="session")
def tabulate():
    """Writes the tables and exhibits of a config into a folder, and returns that."""
    return _tabulate


@pytest.fixture(scope="session")
def every_claim(tmp_path_factory):
    """The tables of the quick study, with far fewer replicates."""
    config = yaml.safe_load((HOME / "config" / "quick.yaml").read_text(encoding="utf-8"))
    config |= {"replicate_factor": 0.01, "least_replicates": 10}
    return _tabulate(config, tmp_path_factory.mktemp("every-claim"))
