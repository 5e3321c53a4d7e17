"""Generation of a joint distribution for the random symbols.

The scalars are partitioned into groups that are drawn together. A group depends on the sources of its
conditions (its context) and on a driver source, which it shares with an earlier group unless the two must be
independent. Quantities are therefore dependent unless declared otherwise.
"""

from itertools import pairwise

from bvsym.refute.arithmetic.matrix import get_entries
from bvsym.refute.budget import consume_budget
from bvsym.refute.evaluation.instance import Index, Table
from bvsym.refute.generators.cell_groups import GroupGenerator, JointState
from bvsym.refute.generators.random_constraints import Cell
from bvsym.refute.generators.values import ValueGenerator


def draw_joint_distribution(generator: ValueGenerator, dependence: float, match_moments: bool) -> None:
    """Add the random symbols to the instance. Unless `match_moments`, moments are left to the solver."""
    joint = JointState(generator, dependence, match_moments)
    groups = _partition_cells(joint)
    order = joint.seeds
    groups.sort(
        key=lambda b: (
            joint.constraints.symbols[b[0].symbol] in joint.event_values,
            b[0].symbol not in joint.independent_families,
            b[0] not in joint.constraints.distributions,
            order[b[0].symbol],
        )
    )
    while groups:
        ready = (b for b in groups if joint.drawn.keys() >= joint.get_parents(b))
        group = next(ready, groups[0])
        groups.remove(group)
        GroupGenerator(joint, group).draw_group()
        for symbol, member in dict.fromkeys(cell[:2] for cell in group):
            _store_member(joint, symbol, member)


def _partition_cells(joint: JointState) -> list[list[Cell]]:
    """Group the entries of each member, and cells with a required covariance, unless they are
    independent.
    """
    cells = [cell for symbol in joint.constraints.symbols for cell in joint.constraints.get_cells(symbol)]
    links = [(a, b) for a, b in pairwise(cells) if a[:2] == b[:2]]
    if joint.match_moments or joint.constraints.distributions:
        links += joint.constraints.covariances
    groups = {cell: [cell] for cell in cells}
    consume_budget(len(links) + 5 * len(cells))
    for a, b in links:
        if groups[a] is not groups[b] and _can_merge(joint, groups[a], groups[b]):
            joined = sorted(groups[a] + groups[b])
            groups.update(dict.fromkeys(joined, joined))
    return list({group[0]: group for group in groups.values()}.values())


def _can_merge(joint: JointState, left_cells: list[Cell], right_cells: list[Cell]) -> bool:
    distributions = [
        joint.constraints.distributions[cell][0].name
        for cell in left_cells + right_cells
        if cell in joint.constraints.distributions
    ]
    return set(distributions) <= {"normal"} and all(
        joint.constraints.independent_cells[cell].isdisjoint(right_cells) for cell in left_cells
    )


def _store_member(joint: JointState, number: int, member: Index) -> None:
    symbol = joint.constraints.symbols[number]
    cells = joint.constraints.get_cells(symbol, [member])
    if joint.drawn.keys() >= set(cells):
        sources = tuple(sorted({source for cell in cells for source in joint.drawn[cell].sources}))
        values = {}
        for key in joint.instance.get_outcome_keys(sources):
            outcome = dict(zip(sources, key, strict=True))
            candidates = [get_entries(joint.drawn[cell].get_value(outcome))[0] for cell in cells]
            values[key] = joint.instance.make_value(symbol.shape, candidates)
        joint.instance.tables.setdefault(symbol, {})[member] = Table(sources, values)
