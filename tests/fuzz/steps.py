"""Random steps: true ones, their mutants, and tempting ones whose truth depends on the declarations."""

from dataclasses import dataclass, replace
from random import Random

from bvsym.terms.claims import Relation, get_free_symbols
from bvsym.terms.latex import claim_to_latex
from bvsym.terms.shapes import SCALAR
from bvsym.terms.substitution import replace_args
from bvsym.terms.term import BINDERS, Kind, Op
from tests.fuzz import rewrites, textbook
from tests.fuzz.environment import THEMES, TermGenerator, choose_hypotheses

_SIGNS = ("<", "<=", ">=", ">", "=")


@dataclass(frozen=True)
class Step:
    seed: int
    kind: str  # "true", "mutant" or "tempting"
    theme: str
    rules: tuple[str, ...]
    goal: Relation
    hypotheses: tuple
    lines: tuple = ()  # between the sides: a true step is sure to hold only where these are defined too

    def __str__(self):
        given = "; ".join(claim_to_latex(hypothesis.claim) for hypothesis in self.hypotheses)
        return f"seed {self.seed}: {claim_to_latex(self.goal)}   given [{given}]"


def iter_subterms(term, path=()):
    """Yield each subterm that denotes a value, with its path."""
    yield path, term
    if term.op is Op.SYMBOL:
        count = 0 if term.data.domain else len(term.args)
    elif term.op in (Op.EXPECTATION, Op.COVARIANCE):
        count = len(term.args) - len(term.given)
    elif term.op in BINDERS or term.op in (Op.DERIVATIVE, Op.ENTRY, Op.POWER, Op.NAMED):
        count = 1
    else:
        count = 0 if term.op is Op.BASIS else len(term.args)
    for number, arg in enumerate(term.args[:count]):
        if arg.op is not Op.SYMBOL or arg.data.kind is not Kind.OBJECT:
            yield from iter_subterms(arg, (*path, number))


def replace_subterm(term, path, new):
    if not path:
        return new
    args = list(term.args)
    args[path[0]] = replace_subterm(args[path[0]], path[1:], new)
    return replace_args(term, args)


def _rewrite_once(random, term, rule):
    """Apply `rule` at a random position of `term`. Return None if it applies nowhere."""
    positions = list(iter_subterms(term))
    random.shuffle(positions)
    for path, node in sorted(positions, key=lambda spot: not spot[1].args and random.random() < 0.8):
        try:
            options = [
                option for option in rule(node) if option[1].shape == node.shape and option[1] is not node
            ]
        except ValueError:  # the rule does not apply to these shapes
            continue
        options = [
            (name, new)
            for name, new in options
            if new.free <= node.free or not _filter_indices(new.free - node.free)
        ]
        if options:
            name, new = random.choice(options)
            return name, replace_subterm(term, path, new)
    return None


def _filter_indices(symbols):
    return {symbol for symbol in symbols if symbol.kind is Kind.INTEGER}


def _label_rule(name, rule):
    return lambda node: ((name, new) for new in rule(node))


def generate_step(seed):
    random = Random(seed)
    while (step := _try_generate_step(seed, random)) is None:
        pass
    return step


def _try_generate_step(seed, random):
    theme = (*THEMES, "textbook", "textbook")[seed % (len(THEMES) + 2)]
    if theme == "textbook":
        return _mutate_textbook_step(seed, random)
    kind = random.choice(("true", "true", "mutant", "tempting", "tempting"))
    terms = TermGenerator(random, theme)
    shape = terms.choose_shape()
    stochastic = theme in ("probability", "samples", "vectors")
    if random.random() < 0.15:
        inner = replace(terms, allows_random=stochastic)
        left, sign, right = random.choice(
            list(rewrites.generate_inequalities(inner.generate_term(shape, 1), inner.generate_term(shape, 1)))
        )
        rules = ["inequality"]
    else:
        start = terms.generate_moment if stochastic else terms.generate_term
        left = right = start(shape, random.choice((1, 2, 2) if stochastic else (2, 2, 3)))
        sign, rules = "=", []
    plan = [rewrites.generate_sound_rewrites] * random.randint(
        kind == "true" and not rules, 3 if kind == "true" else 2
    )
    if kind != "true" and left.shape == SCALAR and random.random() < (0.7 if rules else 0.05):
        sign = random.choice([other for other in _SIGNS if other != sign])
    elif kind != "true":
        rule = rewrites.generate_mutations if kind == "mutant" else rewrites.generate_plausible_rewrites
        plan.insert(random.randint(0, len(plan)), _label_rule(kind, rule))
    lines = []
    for rule in plan:
        lines.append(right)
        if rewrite := _rewrite_once(random, right, rule):
            rules.append(rewrite[0])
            right = rewrite[1]
    goal = Relation(left, sign, right)
    if left is right or _filter_indices(get_free_symbols(goal)) or not goal.left.free:
        return None
    return Step(seed, kind, theme, tuple(rules), goal, choose_hypotheses(random, goal.terms), tuple(lines))


def _mutate_textbook_step(seed, random):
    """Weaken a hypothesis of a true labelled step, mutate its goal, or both."""
    goal, hypotheses = random.choice(textbook.load_true_steps())
    rules = []
    if hypotheses and random.random() < 0.55:
        hypotheses, rules = textbook.weaken_hypotheses(random, goal, hypotheses), ["weakened"]
    if not rules and goal.left.scalar and goal.sign in _SIGNS and random.random() < 0.25:
        goal, rules = replace(goal, sign=random.choice([s for s in _SIGNS if s != goal.sign])), ["sign"]
    mutation_rules = [
        _label_rule("mutant", rewrites.generate_mutations),
        _label_rule("tempting", rewrites.generate_plausible_rewrites),
    ]
    for rule in [random.choice(mutation_rules)] * (not rules) + [rewrites.generate_sound_rewrites] * (
        random.random() < 0.4
    ):
        side = random.choice(("left", "right"))
        if goal.sign != "approx" and (rewrite := _rewrite_once(random, getattr(goal, side), rule)):
            goal, rules = replace(goal, **{side: rewrite[1]}), [*rules, rewrite[0]]
    return Step(seed, "mutant", "textbook", tuple(rules), goal, hypotheses) if rules else None


def shrink_step(step, still_fails):
    """A smaller step with the same fault: fewer hypotheses, and subterms in place of terms on both sides."""
    while smaller := next(filter(still_fails, _generate_smaller_steps(step)), None):
        step = smaller
    return step


def _generate_smaller_steps(step):
    for hypothesis in step.hypotheses:
        yield replace(step, hypotheses=tuple(other for other in step.hypotheses if other is not hypothesis))
    left, right = step.goal.terms
    pairs = [
        (x, y)
        for _, x in iter_subterms(left)
        for _, y in iter_subterms(right)
        if x.shape == y.shape and x is not y
    ]
    for path, node in iter_subterms(left):
        for _, part in list(iter_subterms(node))[1:]:
            if part.shape == node.shape:
                other = right
                for where, same in iter_subterms(right):
                    other = replace_subterm(other, where, part) if same is node else other
                pairs.append((replace_subterm(left, path, part), other))
    for x, y in pairs[1:200]:
        if not _filter_indices(x.free | y.free):
            yield replace(step, goal=replace(step.goal, left=x, right=y))
