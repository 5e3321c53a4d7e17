"""Knuth-Bendix completion, smallest critical pairs first. It derives identities such as Woodbury's."""

import heapq
from collections.abc import Iterator
from itertools import count

from bvsym.kernel.normal_form.atoms import variable_poly
from bvsym.kernel.normal_form.kinds import AtomKind
from bvsym.kernel.statements import Fact, Sign, Statement
from bvsym.prove.prover import Prover, SearchLevel, StateKey, register_tactic
from bvsym.prove.rewriting import RewriteRule, combine_steps
from bvsym.prove.tactics.equations import prove_by_elimination, prove_by_rewriting
from bvsym.prove.tensor_networks import NetworkMatch, collect_variables, match_networks, to_poly

_BUDGET_WITHOUT_INVERSES = 4_000  # long completions pay off only for identities like Woodbury's
_MAX_OVERLAPS = 250
_MAX_NEW_RULES = 40
_MAX_OVERLAP_SIZE = 11
_PAIRED_RULES = StateKey[list[RewriteRule]](list)
_OVERLAP_QUEUE = StateKey[list[tuple[int, int, RewriteRule, RewriteRule, NetworkMatch]]](list)


def _find_overlaps(
    prover: Prover, first: RewriteRule, second: RewriteRule
) -> Iterator[tuple[int, NetworkMatch]]:
    if not first.heads.isdisjoint(second.heads):
        for match in match_networks(prover.theory, second.network, first.network, partial=True):
            size = sum(power for _, power in (*first.network.factors, *match.pattern_rest))
            # Products of matrices that share a factor but no summed index seldom say anything new.
            joined = any(
                a in second.network.bound or b in first.network.bound for a, b in match.renaming.items()
            )
            plain = not match.renaming or not (first.network.bound or second.network.bound)
            if match.pattern_rest and match.target_rest and size <= _MAX_OVERLAP_SIZE:
                yield size if joined or plain else size + _MAX_OVERLAP_SIZE, match


def _derive_critical_pair(
    prover: Prover, first: RewriteRule, second: RewriteRule, match: NetworkMatch
) -> Fact:
    """Return the difference of the two rewrites of the network in which the leads of `first` and `second`
    overlap.
    """
    theory, rewriter = prover.theory, prover.rewriter
    own = sorted(collect_variables(second.network.factors) - match.renaming.keys())
    renaming = match.renaming | {
        variable: theory.create_variable(theory.ranges[variable]) for variable in own
    }
    closed = [renaming[variable] for variable in second.network.bound]
    beyond = theory.substitute(
        to_poly(match.pattern_rest), {a: variable_poly(b) for a, b in renaming.items()}
    )
    first_step = rewriter.make_step(
        first.fact, {}, beyond, [v for v in closed if v not in first.network.bound]
    )
    values = {old: variable_poly(new) for old, new in renaming.items() if old not in second.network.bound}
    outer = [variable for variable in first.network.bound if variable not in closed]
    second_step = rewriter.make_step(second.fact, values, to_poly(match.target_rest), outer)
    scales = second.fact.poly.terms[second.lead], -first.fact.poly.terms[first.lead]
    return combine_steps([first_step.scale_by(scales[0]), second_step.scale_by(scales[1])])


@register_tactic(Sign.ZERO, order=40, level=SearchLevel.FULL)
def prove_by_completion(prover: Prover, statement: Statement) -> Fact | None:
    theory = prover.theory
    has_inverse = any(head.kind is AtomKind.INVERSE for head in theory.heads.values())
    with prover.limit_work(theory.budget if has_inverse else _BUDGET_WITHOUT_INVERSES):
        return _complete_rules(prover, statement)
    return None


def _complete_rules(prover: Prover, statement: Statement) -> Fact | None:
    rewriter, order = prover.rewriter, count()
    paired, queue = prover.get_state(_PAIRED_RULES), prover.get_state(_OVERLAP_QUEUE)
    start = rewriter.version
    both_ways = [rule for fact in rewriter.unoriented for rule in rewriter.make_all_orientations(fact)]

    unoriented_ids = set(map(id, both_ways))
    seen = set(map(id, paired))

    def is_active(rule: RewriteRule) -> bool:
        return id(rule) in unoriented_ids or rewriter.is_active(rule)

    for _ in range(_MAX_OVERLAPS):
        for new in [rule for rule in rewriter.rules + both_ways if id(rule) not in seen]:
            prover.theory.consume_budget(len(paired) // 4)
            seen.add(id(new))
            paired.append(new)
            for old in filter(is_active, paired):
                for size, match in _find_overlaps(prover, new, old):
                    heapq.heappush(queue, (size, len(paired) * 10**6 + next(order), new, old, match))
        while queue and not (is_active(queue[0][2]) and is_active(queue[0][3])):
            heapq.heappop(queue)
        if not queue or rewriter.version > start + _MAX_NEW_RULES:
            break
        version, unoriented = rewriter.version, len(rewriter.unoriented)
        prover.add_facts([_derive_critical_pair(prover, *heapq.heappop(queue)[2:])])
        if version != rewriter.version and (fact := prove_by_rewriting(prover, statement)):
            return fact
        if unoriented < len(rewriter.unoriented) < 6 and (fact := prove_by_elimination(prover, statement)):
            return fact
    return None
