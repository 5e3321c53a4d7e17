"""Elaboration of formulas whose symbols are declared."""

import pickle
from pathlib import Path

import pytest

from bvsym.documents import read_context, read_file
from bvsym.elaboration import elaborate_document, elaborate_expression
from bvsym.errors import InputError
from bvsym.terms.latex import claim_to_latex, to_latex
from bvsym.terms.substitution import expand_definitions
from bvsym.terms.term import Op

CASES = sorted((Path(__file__).parents[1] / "data" / "cases").rglob("*.tex"))
LINEAR = (
    r"let X \in \mathbb{R}^{n \times p}: full column rank; let A, B \in \mathbb{R}^{n \times n};"
    r"let y, v \in \mathbb{R}^n; let w \in \mathbb{R}^p; let a, \sigma \in \mathbb{R};"
    r"define r = y - X w; define L(w) = r^T r; define \hat{w} = (X^T X)^{-1} X^T y"
)
FAMILIES = (
    r"let x_i \in \mathbb{R}^d for i = 1, \ldots, n; let c_i \in \mathbb{R} for i = 1, \ldots, n;"
    r"define m_{-i} = \sum_{j \neq i} c_j; define S^2 = \sum_i c_i^2; define f(s, t) = s^2 t"
)
PROBABILITY = (
    r"let \mathcal{D}, x: random; let g^{(\mathcal{D})}(x) \in \mathbb{R}; let Y, Z \in \mathbb{R}: random;"
    r"let \theta \in \mathbb{R}; define m(z) = \mathbb{E}[Y \mid Z = z]"
)


@pytest.mark.parametrize("path", CASES, ids=lambda path: path.stem)
def test_labelled_case_has_one_refutable_interpretation(path):
    lines = path.read_text(encoding="utf-8").splitlines()
    steps = elaborate_document(read_file(path)).steps
    assert steps == pickle.loads(pickle.dumps(steps))
    for number, line in enumerate(lines, 1):
        if "% expect:" in line:
            (step,) = (step for step in steps if step.position.line == number)
            if line.endswith("ill-formed"):
                assert step.outcome == "ill-formed"
            else:
                assert [reading.refutable for reading in step.interpretations] == [True]


@pytest.mark.parametrize(
    ("declarations", "written", "plain"),
    [
        (LINEAR, r"X' y", r"X^T y"),
        (LINEAR, r"\mathbf{X}^{\mathsf T} \boldsymbol{y}", r"X^T y"),
        (LINEAR, r"\widehat{w}", r"(X^T X)^{-1} X^T y"),
        (LINEAR, r"y \cdot v", r"y^T v"),
        (LINEAR, r"\langle y, v \rangle", r"y^T v"),
        (LINEAR, r"|A|", r"\det(A)"),
        (LINEAR, r"A^{-T}", r"(A^{-1})^T"),
        (LINEAR, r"A^{-1}_{12}", r"(A^{-1})_{1,2}"),
        (LINEAR, r"A_{12}^2", r"(A_{1,2})^2"),
        (LINEAR, r"X_{1,:}", r"e_1^T X"),
        (LINEAR, r"a(a + 1)", r"a \cdot (a + 1)"),
        (LINEAR, r"L(2 w)", r"(y - X (2 w))^T (y - X (2 w))"),
        (LINEAR, r"\nabla L", r"\frac{\partial}{\partial w} L(w)"),
        (LINEAR, r"\nabla^2_w L(w)", r"\frac{\partial^2 L(w)}{\partial w \partial w^T}"),
        (LINEAR, r"\nabla_w L(\hat w)", r"\nabla L(\hat w)"),
        (LINEAR, r"y_1^2 + \dots + y_n^2", r"\sum_{i=1}^n y_i^2"),
        (LINEAR, r"e^{(a + \sigma)}", r"e^{a + \sigma}"),
        (FAMILIES, r"\sum c_i", r"\sum_{i=1}^n c_i"),
        (FAMILIES, r"\sum_{i \neq j} c_i c_j", r"\sum_{i=1}^n \sum_{j \neq i}^n c_i c_j"),
        (FAMILIES, r"\sum_{i < j} c_i c_j", r"\sum_{i=1}^n \sum_{j=i+1}^n c_i c_j"),
        (FAMILIES, r"\sum_i x_{i1}", r"\sum_{i=1}^n (x_i)_1"),
        (FAMILIES, r"m_{-1}", r"\sum_{j \neq 1} c_j"),
        (FAMILIES, r"S^4", r"\left(\sum_i c_i^2\right)^2"),
        (FAMILIES, r"f(t, s)", r"t^2 s"),
        (
            PROBABILITY,
            r"\mathbb{E}_{\mathcal{D}}[g^{(\mathcal{D})}(x)]",
            r"\mathbb{E}[g^{(\mathcal{D})}(x) \mid x]",
        ),
        (PROBABILITY, r"\mathbb{E}_x[\mathbb{E}_Y[Y]]", r"\mathbb{E}[\mathbb{E}[Y]]"),
        (PROBABILITY, r"\mathbb{E}_\theta[Y Z]", r"\mathbb{E}[Y Z]"),
        (PROBABILITY, r"E Y^2", r"\mathbb{E}[Y^2]"),
        (PROBABILITY, r"\mathbb{E}^2[Y]", r"\mathbb{E}[Y]^2"),
        (PROBABILITY, r"V[Y]", r"\mathrm{Cov}(Y, Y)"),
        (PROBABILITY, r"P(Y > 0)", r"\mathbb{E}[\mathbf{1}\{0 < Y\}]"),
        (PROBABILITY, r"\mathbb{E}[Y; Y > 0]", r"\mathbb{E}[Y \mathbb{1}[Y > 0]]"),
        (PROBABILITY, r"P(Y > 0)^2", r"\mathbb{P}[Y > 0]^2"),
        (FAMILIES, r"c_m + c_l", r"c_{m} + (c_l)"),
        (PROBABILITY, r"V(Y + Z)", r"\mathrm{Var}(Y + Z)"),
        (LINEAR, r"\nabla \nabla L(w)", r"\nabla^2_w L(w)"),
        (LINEAR, r"(a, 1) (a, 1)^T", r"\begin{pmatrix} a & 1 \end{pmatrix} [a, 1]^T"),
        (PROBABILITY, r"m(Z)", r"\mathbb{E}[Y \mid Z]"),
    ],
)
def test_equivalent_notations_elaborate_to_same_term(elaborate_formula, declarations, written, plain):
    (reading,) = elaborate_formula(f"0 + ({written}) = 0 + ({plain})", declarations).interpretations
    left, right = (expand_definitions(side.args[1]) for side in reading.goal.terms)
    assert left is right
    assert reading.refutable


@pytest.mark.parametrize(
    "formula",
    [
        r"A + 1 = A",
        r"X X = 0",
        r"y + w = 0",
        r"X^{-1} = X^T",
        r"\mathrm{tr}(X) = p",
        r"X + I = X",
        r"y^T = y",
    ],
)
def test_shape_mismatch_is_ill_formed(elaborate_formula, formula):
    step = elaborate_formula(formula, LINEAR)
    assert step.outcome == "ill-formed"
    assert "×" in step.message


def test_constant_size_is_inferred_from_adjacent_operands(elaborate_formula):
    goal = elaborate_formula(r"(X^T X + I) X^T (\mathbf{1} + I y) = 0", LINEAR).interpretations[0].goal
    sizes = [str(part.shape) for part in goal.left.walk() if part.op in (Op.IDENTITY, Op.ONES)]
    assert sizes == ["p × p", "n × 1", "n × n"]
    assert str(goal.right.shape) == "p × 1"


def test_isolated_identity_keeps_size_along_chain(elaborate_formula):
    goal = (
        elaborate_formula(r"\mathrm{tr}((X^T X)^{-1} X^T X) = \mathrm{tr}(I) = n", LINEAR)
        .interpretations[0]
        .goal
    )
    assert str(goal.left.args[0].shape) == "p × p"


def test_e_under_expectation_is_eulers_number(elaborate_formula):
    (reading,) = elaborate_formula(r"\mathbb{E}[e^Y] > 0", PROBABILITY).interpretations
    assert not reading.undeclared


@pytest.mark.parametrize(
    "formula",
    [r"\mathrm{rank}(X) = p", r"\|A\|_2 = a", r"A \otimes B = B \otimes A"],
)
def test_unsupported_operator_is_opaque(elaborate_formula, formula):
    assert elaborate_formula(formula, LINEAR).interpretations[0].goal.left.op is Op.OPAQUE


def test_expectations_under_different_distributions_differ(elaborate_formula):
    goal = elaborate_formula(r"\mathbb{E}_p[Y] = \mathbb{E}_q[Y]", PROBABILITY).interpretations[0].goal
    assert expand_definitions(goal.left) is not expand_definitions(goal.right)


@pytest.mark.parametrize(
    ("formula", "reading"),
    [
        (r"c_i = c_j \quad \text{for } i \neq j", r"i = 1, \ldots, n,\ j = 1, \ldots, n,\ j \neq i"),
        (r"x_{ij} = 0", r"i = 1, \ldots, n,\ j = 1, \ldots, d"),
    ],
)
def test_free_index_ranges_over_family_domain(elaborate_formula, formula, reading):
    assert claim_to_latex(elaborate_formula(formula, FAMILIES).interpretations[0].goal).endswith(reading)


@pytest.mark.parametrize(
    ("declarations", "formula", "hypotheses"),
    [
        (r"let a, b \in \mathbb{R}: positive", "a = 1", ["a > 0"]),
        (r"let a \in (0, 1]", "a = 1", ["a > 0", r"a \le 1"]),
        (r"let b \in \mathbb{R}: positive; assume a > b", "a = 1", ["b > 0", "a > b"]),
        (
            r"let X \in \mathbb{R}^{n \times p}: full column rank",
            r"n \ge p",
            [r"X \text{ is full column rank}"],
        ),
        (r"let u \sim \mathcal{U}(a, b)", "a < b", ["a < b"]),
        (r"let \sigma^2 \in \mathbb{R}: positive", r"\sigma = 1", [r"\sigma \ge 0", r"\sigma > 0"]),
        (r"let a \in \mathbb{R}: positive; let a \in \mathbb{R}^n", "a = a", []),
        (r"let a \in \mathbb{R}: positive; reset; let a \in \mathbb{R}", "a = a", []),
        (r"let a \in \mathbb{R}: positive; let a \in \mathbb{R}", "a = a", []),
        (r"let a \in \mathbb{R}; let a: positive", "a = a", ["a > 0"]),
        (
            r"let f(x) \in \mathbb{R}; assume f(x) > 1",
            "f(2) > 1",
            ["f(x) > 1", r"f(x) > 1 \text{ for } -\infty < x < \infty"],
        ),
        (r"assume a \neq 0; let a \in \mathbb{R}^n", "a = a", [r"a \neq 0"]),
    ],
)
def test_step_receives_relevant_hypotheses(elaborate_formula, declarations, formula, hypotheses):
    actual = elaborate_formula(formula, declarations).interpretations[0].hypotheses
    assert sorted(claim_to_latex(hypothesis.claim) for hypothesis in actual) == sorted(hypotheses)


def test_distribution_parameter_shapes_are_inferred(elaborate_formula):
    (reading,) = elaborate_formula(
        r"S m = v", r"let v \in \mathbb{R}^p \sim \mathcal{N}(m, S)"
    ).interpretations
    assert [str(factor.shape) for factor in reading.goal.left.args] == ["p × p", "p × 1"]
    assert reading.refutable


def test_definitions_with_different_subscripts_are_distinct(elaborate_formula):
    declarations = r"let n, m \in \mathbb{N}; define u_n = n + m; define u_m = m - n"
    goal = elaborate_formula("u_n = u_m", declarations).interpretations[0].goal
    assert [to_latex(expand_definitions(side)) for side in goal.terms] == ["n + m", "m - n"]


@pytest.mark.parametrize(
    ("declarations", "message"),
    [
        (r"let X \in \mathbb{R}^{n \times p}: symmetric", "square"),
        (r"let X \in \mathbb{R}^{n \times p}; define H = X X", "cannot multiply"),
        (r"let a \in \mathbb{R}; let b: random; assume a \perp b", "not random"),
        (r"let t \sim \mathrm{Weibull}(1, 2)", "known distributions"),
        (r"let c_i \in \mathbb{R}: positive", "runs over"),
        (r"define a = a + 1", "itself"),
    ],
)
def test_invalid_declaration_raises_with_position(elaborate_formula, declarations, message):
    with pytest.raises(InputError, match=rf":\d+:\d+: .*{message}"):
        elaborate_formula("1 = 1", declarations)


def test_derivative_of_mean_in_distribution_parameter_is_unreadable(elaborate_formula):
    step = elaborate_formula(r"\frac{d}{d\mu} \mathbb{E}[z] = 0", r"let z \sim \mathcal{N}(\mu, 1)")
    assert step.outcome == "unreadable"


def test_standalone_expression_has_hypotheses_and_definitions():
    context = read_context(declarations=[r"let y \sim (\mu, 1)", "define z = 2 y"])
    expression = elaborate_expression(r"\mathrm{Var}(z)", context)
    assert to_latex(expand_definitions(expression.term)) == r"\mathrm{Var}(2 y)"
    assert (len(expression.hypotheses), len(expression.definitions), expression.undeclared) == (1, 1, ())
    with pytest.raises(InputError):
        elaborate_expression("y +", context)


@pytest.mark.parametrize(
    ("declarations", "side"),
    [
        (r"let y \in \mathbb{R}: random; define m(t) = \mathbb{E}[(y - t)^2]", "m(y)"),
        (r"let t \in \mathbb{R}: positive", r"\min_t (t + 1)^2"),
        (r"let k \in \mathbb{N}", r"\min_k (2k - 1)^2"),
        (r"let A \in \mathbb{R}^{n \times n}", "e^A"),
        (r"let v \in \mathbb{R}^n; define s(t) = \frac{1}{1 + t}", "s(v)"),
    ],
)
def test_expression_without_faithful_term_is_opaque(elaborate_formula, declarations, side):
    assert elaborate_formula(f"{side} = 0", declarations).interpretations[0].goal.left.op is Op.OPAQUE


def test_derivative_of_symbol_tied_by_hypothesis_is_unreadable(elaborate_formula):
    assert (
        elaborate_formula(r"\frac{dy}{dx} = 0", r"let x, y \in \mathbb{R}; assume y = x^2").outcome
        == "unreadable"
    )


def test_iid_with_shared_random_parameter_is_dropped(elaborate_formula):
    declarations = r"let t \sim N(0, 1); let y_i \sim N(t, 1) for i = 1, \ldots, n: iid"
    (reading,) = elaborate_formula(r"\mathrm{Var}(\sum_i y_i) = 2n", declarations).interpretations
    assert not reading.refutable
    assert not any("iid" in claim_to_latex(hypothesis.claim) for hypothesis in reading.hypotheses)


@pytest.mark.parametrize(
    ("declarations", "formula"),
    [
        (FAMILIES, r"c_{(1)} \le c_{(n)}"),
        (PROBABILITY, r"\mathbb{E}(Y - \theta)(Z - \theta) = 0"),
        (PROBABILITY, r"\log (1 + \theta)^2 = 2 \log(1 + \theta)"),
        (PROBABILITY, r"\theta \pm 1 = 0"),
        (LINEAR + r"; assume y^T A y \ge 0 for all y", r"A + A^T \succeq 0"),
    ],
)
def test_ambiguous_interpretation_is_not_refutable(elaborate_formula, declarations, formula):
    assert not any(reading.refutable for reading in elaborate_formula(formula, declarations).interpretations)
