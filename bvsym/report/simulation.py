"""Print a simulation result."""

from dataclasses import replace

from bvsym.report.values import print_values
from bvsym.simulate import Simulation


def print_simulation(simulation: Simulation) -> None:
    print_values(replace(simulation, notes=(simulation.provenance, *simulation.notes)))
