"""No token of a formula can be lost: deleting one changes the term, or makes the formula unreadable."""

import re
from itertools import count

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bvsym.documents import formula_of, read_context
from bvsym.elaboration import elaborate_expression
from bvsym.elaboration.expressions import dispatch
from bvsym.elaboration.expressions.coverage import find_dropped_leaf
from bvsym.errors import InputError
from bvsym.syntax import read_expression, tree
from bvsym.terms.substitution import expand_definitions

LETTERS = [
    rf"\{name}" for name in ["alpha", "beta", "gamma", "zeta", "eta", "kappa", "nu", "xi", "rho", "tau"]
]
CONTEXT = read_context(
    declarations=[
        rf"let {', '.join(LETTERS)}, s, t \in \mathbb{{R}}",
        r"let X, Y \in \mathbb{R}: random",
        r"let u, w \in \mathbb{R}^n",
        r"let A \in \mathbb{R}^{n \times n}",
        r"let m \in \mathbb{N}",
        r"let f(s) \in \mathbb{R}",
    ]
)
# Each # is a subformula. Spaces separate the tokens that the test deletes.
TEMPLATES = [
    r"( # + # )",
    r"\frac{ # }{ # }",
    r"( # \wedge # )",
    r"\Phi ' ( # )",
    r"\sin ' ( # )",
    r"\tanh ^{-1} ( # )",
    r"\log _{ # } ( # )",
    r"f ' ( # )",
    r"\sqrt[ 3 ]{ # }",
    r"\binom{ # }{ # }",
    r"\max ( # , # )",
    r"\mathbb{E} [ # X \mid Y > # ]",
    r"\mathbb{E} _{ 7 } [ # X ]",
    r"\mathbb{E} ^{*} [ # X ]",
    r"\mathbb{E} [ X ; X > # ]",
    r"\mathrm{Corr} ( X , # Y \mid X > # )",
    r"\mathbb{P} ( # < X \le # , Y > # )",
    r"( \sum_{\substack{ i = 3 \\ i \le 5 }}^{ m } # u_i )",
    r"( \sum_{i=1,\ u_i > # }^{ m } # )",
    r"( \prod_{i= 2 }^{ m } # )",
    r"( \int_{ # }^{ # } # s \,ds )",
    r"( \int_{ s < # } # s \,ds )",
    r"( \int_{\|u\| \le # } # \,du )",
    r"( \int # s \,d F (s) )",
    r"( \min_{w: \|w\| \le # } # w^T u )",
    r"( \sup_{t\in[ # , # ]} # t )",
    r"( \lim_{t\to # ^+ } # t )",
    r"( \left. # t \right|_{t= # }^{ # } )",
    r"\| u \|_{ 3 }",
    r"\langle u , # w \rangle_{ A }",
    r"\det\begin{pmatrix} # & # \newline # & # \end{pmatrix}",
    r"\begin{cases} \log( # s ) & s > # \\ # & \text{otherwise}\end{cases}",
    r"p( s \mid t ; # )",
    r"\mathcal{N}( # ; # , # )",
]
DELETABLE = re.compile(r"\\?[A-Za-z]+|\d+|['+]|\^\{?[-+*]1?\}?")
# Deleting these leaves another spelling of the same term.
SYNONYMS = {r"\mid", r"\newline"}


def build_formula(template, subformulas):
    """Fill the slots of `template` with `subformulas`, and the remaining slots with letters."""
    pending, positions = list(subformulas), count()

    def fill_slot(_):
        return pending.pop() if pending else LETTERS[next(positions) % len(LETTERS)]

    return re.sub("#", fill_slot, template)


def elaborate_or_reject(formula):
    try:
        return expand_definitions(elaborate_expression(formula, CONTEXT).term)
    except InputError:
        return None


def assert_no_token_is_lost(formula):
    term, tokens = elaborate_or_reject(formula), formula.split(" ")
    assert term is not None
    for index, token in enumerate(tokens):
        if DELETABLE.fullmatch(token) and token not in SYNONYMS:
            assert elaborate_or_reject(" ".join(tokens[:index] + tokens[index + 1 :])) is not term, token


@pytest.mark.parametrize("template", TEMPLATES)
def test_deleting_token_of_notation_changes_term(template):
    assert_no_token_is_lost(build_formula(template, []))


@settings(max_examples=25, derandomize=True, deadline=None, database=None)
@given(st.sampled_from(TEMPLATES), st.sampled_from(TEMPLATES))
def test_deleting_token_of_nested_notation_changes_term(outer, inner):
    assert_no_token_is_lost(build_formula(outer, [build_formula(inner, [])]))


def test_coverage_check_finds_symbol_missing_from_term():
    term = elaborate_expression(r"\alpha + 3", CONTEXT).term
    assert find_dropped_leaf(read_expression(formula_of(r"\alpha + 3")), term, ()) is None
    assert find_dropped_leaf(read_expression(formula_of(r"\alpha + 3 \beta")), term, ()).name == r"\beta"
    assert find_dropped_leaf(read_expression(formula_of(r"\alpha + 5")), term, ()).text == "5"


def test_rule_that_drops_operand_makes_step_unreadable(elaborate_formula, monkeypatch):
    monkeypatch.setitem(
        dispatch.RULES, tree.Quotient, lambda context, node: context.elaborate(node.numerator)
    )
    step = elaborate_formula(r"\frac{a}{b} = a + 0")
    assert (step.outcome, "`b`" in step.message) == ("unreadable", True)


def test_every_node_type_has_rule():
    assert set(dispatch.RULES) == {getattr(tree, kind.__name__) for kind in tree.Node.__subclasses__()}
