import pytest

from bvsym.documents import formula_of
from bvsym.syntax import read_expression, to_latex, tree
from bvsym.syntax.statements import Unreadable


def parse_expression(latex):
    return read_expression(formula_of(latex))


def make_symbol(name, font="", accents=()):
    return tree.Symbol(None, name, font, accents)


EQUIVALENT_SPELLINGS = [
    (r"u + \text{(mean error)}^2", r"u + (\text{mean error})^2"),
    (r"\mbox{\boldmath $\theta$} + \theta", r"\bm\theta + \theta"),
    (r"{SS}_{uv} + SSReg", r"\mathrm{SS}_{uv} + \mathrm{SSReg}"),
    (r"\resizebox{3cm}{!}{$u + \tikzmarknode{here}{v}$}", "u + v"),
    (r"\def\mean[#1]{\bar{#1}} \def\pair#1,#2;{#1 - #2} \mean[u] + \pair a b,c;", r"\bar u + a b - c"),
    (r"\newcommand\av[2][]{\ifthenelse{\equal{#1}{}}{E}{E_{#1}}[#2]} \av{u} + \av[D]{v}", "E[u] + E_D[v]"),
    (r"\newcommand\av[2][]{E\ifblank{#1}{}{_{#1}}[#2]} \av{u} + \av[D]{v}", "E[u] + E_D[v]"),
    (r"P(U = 0 \text{ and } V > 2)", r"P(U = 0, V > 2)"),
    (r"P(U = 0 \lor V > 2)", r"P((U = 0) \cup (V > 2))"),
    (r"\sum_{\text{all possible } k} p_k", r"\sum_k p_k"),
    (r"\sum_1^m p_k", r"\sum^m p_k"),
    (r"\int g \, du \, dv", r"\iint g \, du \, dv"),
    (r"\int_{\mathbb{R}^2} g \, du \, dv", r"\int_{\mathbb{R}} \int_{\mathbb{R}} g \, du \, dv"),
    (r"\arg\min_t \underbrace{t^2 - t}_{\text{risk}}", r"\arg\min_t t^2 - t"),
    (r"\text{Var(U)} + \mathbb{C}\text{ov}(U, V)", r"\mathrm{Var}(U) + \mathrm{Cov}(U, V)"),
    (r"{\rm I\!E}[U \given V]", r"\mathbb{E}[U \mid V]"),
    (r"z_{i.} - z_{..}", r"z_{i \cdot} - z_{\cdot \cdot}"),
    (r"SXY / SXX + se(b)", r"\mathrm{SXY} / \mathrm{SXX} + \mathrm{se}(b)"),
    (r"\underset{\sim}{u} + \utilde{v}", r"\mathbf{u} + \mathbf{v}"),
    (r"\thetahat + \Zbar + \bfA + \calD", r"\hat\theta + \bar Z + \mathbf{A} + \mathcal{D}"),
    (r"\frac12 a", r"\frac{1}{2} a"),
    (r"\frac a2b", r"\frac{a}{2} b"),
    (r"{n + 1 \over n}", r"\dfrac{n+1}{n}"),
    (r"x^23", r"x^{2} 3"),
    (r"a^2_i", r"a_{i}^{2}"),
    (r"{x_i}^2", r"x_i^2"),
    (r"x^{\prime T}", r"x'^T"),
    (r"A^{\!\intercal}", r"A^\top"),
    (r"\widehat{\beta_1}", r"\hat\beta_1"),
    (r"\overline x", r"\bar{x}"),
    (r"\mathbf{Xw}^T", r"\bm X \boldsymbol{w}^T"),
    (r"\mathbf{X^{-1}}", r"{\bf X}^{-1}"),
    (r"\textbf{X}\textbf{y}", r"\mathbf X \mathbf y"),
    (r"Var(X) + 2Cov(X, Y)", r"\operatorname{Var}(X) + 2 \text{Cov}\left( X, Y \right)"),
    (r"\mathbb{V}ar(X)", r"\mathrm{Var}(X)"),
    (r"\hat\beta_{ridge}", r"\hat\beta_\text{ridge}"),
    (r"||x||^2 + \left|\left| y \right|\right|", r"\|x\|^2 + \lVert y \rVert"),
    (r"||a| - |b||", r"\left| \lvert a \rvert - \lvert b \rvert \right|"),
    (r"|a||b|", r"\lvert a \rvert \, \lvert b \rvert"),
    (r"<x, y>", r"\langle x, y \rangle"),
    (r"\mathbb{E}[Y | X]", r"\mathbb{E}\left[ Y \middle| X \right]"),
    (r"\mathbb{E}\left[\left. Y \right| X\right]", r"\mathbb{E}[Y \mid X]"),
    (r"\underset{x}{\mathbb{E}}[x]", r"\mathop{\mathbb{E}}_x[x]"),
    (r"\sum_{1 \le i \le n} x_i", r"\sum\limits^n_{i=1} x_i"),
    (r"\sum_{i \in [n]} x_i", r"\sum_{i \in \{1, \ldots, n\}} x_i"),
    (r"\sum_{\substack{j=1 \\ j \ne i}}^n x_j", r"\sum_{j=1, j \neq i}^n x_j"),
    (r"\sum_{1 \le i, j \le n} A_{ij}", r"\sum_{i,j=1}^n A_{ij}"),
    (r"\Sigma_{i=1}^n x_i", r"\sum_{i=1}^n x_i"),
    (r"\arg\min_w f", r"\underset{w}{\operatorname{argmin}} f"),
    (r"\frac{d}{dx} f(x)", r"\frac{\mathrm{d} f(x)}{\mathrm{dx}}"),
    (r"\partial f / \partial x", r"\partial_x f"),
    (r"\frac{d^2 y}{dx^2}", r"\frac{d^2 y}{dx \, dx}"),
    (r"\int dx f(x)", r"\int f(x) \, \mathrm{d}x"),
    (r"\iint f \, dx \, dy", r"\int \int f \, dx \, dy"),
    (r"\begin{pmatrix} a & b \end{pmatrix}", r"\left[\begin{array}{c|c} a & b \\ \end{array}\right]"),
    (
        r"\begin{cases} x, & \text{if } x > 0 \\ 0 & \text{otherwise.} \end{cases}",
        r"\left\{ \begin{array}{ll} x & x > 0 \\ 0 & \mbox{else} \end{array} \right.",
    ),
    (r"\textcolor{red}{x} + {\color{blue} \cancel{y}} + \boxed{z}", "x + y + z"),
    (r"\only<1>{a}\only<2->{b} \uncover<2->{+ c}", "b + c"),
    (r"\alt<1>{a}{b} + \alert<2>{c}", "b + c"),
    (r"10\,000 + 10{,}000 + .5", "10000 + 10000 + 0.5"),
    (r"5\%", r"\frac{5}{100}"),
    (r"{n \choose k}", r"\binom nk"),
    ("(λx̄ − ŷ)² + 𝐗ᵀ𝐲", r"(\lambda \bar x - \hat y)^2 + \mathbf{X}^T \mathbf{y}"),
    ("𝔼[x₁₂] × A⁻¹ + √x", r"\mathbb{E}[x_{12}] \times A^{-1} + \sqrt{x}"),
]


@pytest.mark.parametrize(("one", "other"), EQUIVALENT_SPELLINGS)
def test_equivalent_spellings_parse_to_equal_trees(one, other):
    assert isinstance(parse_expression(one), tree.Node)
    assert parse_expression(one) == parse_expression(other)
    assert parse_expression(to_latex(parse_expression(one))) == parse_expression(one)


def test_calls_and_primes_stay_unresolved():
    argument = tree.Bracket(None, "()", (make_symbol("x"),))
    squared = tree.Scripted(None, argument, sup=tree.Number(None, "2"))
    assert parse_expression("E(x)^2") == tree.Product(None, (make_symbol("E"), squared))
    assert parse_expression("X'") == tree.Scripted(None, make_symbol("X"), primes=1)


def test_power_after_square_brackets_is_outside_expectation():
    assert parse_expression(r"\mathbb{E}[X]^2").base.operator == "expectation"
    assert parse_expression(r"\mathbb{E} X^2").operand.items == (parse_expression("X^2"),)


@pytest.mark.parametrize(
    ("latex", "factors"),
    [
        (r"2 \sin x \cos x", ["2", r"\sin x", r"\cos x"]),
        (r"\mathbb{E} X \, \mathbb{E} Y", [r"\mathbb{E} X", r"\mathbb{E} Y"]),
        (r"\det A \det B", [r"\det A", r"\det B"]),
        (r"\prod_i a_i \prod_j b_j", [r"\prod_i a_i", r"\prod_j b_j"]),
        (r"\nabla f(x)^T v", [r"\nabla f(x)^T", "v"]),
    ],
)
def test_operand_ends_at_next_operator(latex, factors):
    assert parse_expression(latex).factors == tuple(map(parse_expression, factors))


@pytest.mark.parametrize(
    ("latex", "body"),
    [
        (r"\sum_i a_i b_i / n + c", "a_i b_i / n"),
        (r"\prod_i a_i \prod_j c_{ij} + c", r"a_i \prod_j c_{ij}"),
        (r"\min_w f(w) + g(w) + c", "f(w) + g(w)"),
        (r"\max_x f(x) + \max_x g(x)", "f(x)"),
        (r"\nabla_x x^T A x + c", "x^T A x"),
        (r"\int_0^1 x + 1 \, dx + c", "x + 1"),
    ],
)
def test_binder_body_has_expected_extent(latex, body):
    assert parse_expression(latex).terms[0][1].body == parse_expression(body)


def test_slashed_denominator_excludes_summation():
    assert parse_expression(r"1/n \sum_i x_i") == parse_expression(r"1/n \cdot \sum_i x_i")


def test_summation_subscript_yields_bindings_and_conditions():
    pairs = parse_expression(r"\sum_{1 \le i < j \le n} x")
    assert [(binding.variable.name, binding.stop.name) for binding in pairs.bindings] == [
        ("i", "n"),
        ("j", "n"),
    ]
    assert pairs.conditions == (parse_expression("i < j"),)
    selected = parse_expression(r"\sum_{i : y_i = 1} x_i")
    assert (selected.bindings, selected.conditions) == (
        (tree.Binding(make_symbol("i")),),
        (parse_expression("y_i = 1"),),
    )


def test_squared_variable_of_first_derivative_is_one_variable():
    assert parse_expression(r"\frac{\partial L}{\partial \sigma^2}").variables == (
        parse_expression(r"\sigma^2"),
    )


@pytest.mark.parametrize(
    "latex", [r"\frac{d}{n}", r"\frac{d}{d + 1}", r"\frac{d + 1}{d x}", r"\frac{d_1}{d_2}"]
)
def test_fraction_with_dimension_d_parses_as_quotient(latex):
    assert isinstance(parse_expression(latex), tree.Quotient)


@pytest.mark.parametrize(
    "latex", [r"\mathbb{1}\{x > 0\}", r"\mathbf{1}_{x > 0}", "I(x > 0)", r"1_{\{x > 0\}}"]
)
def test_indicator_spellings_parse_as_indicator(latex):
    assert (parse_expression(latex).operator, parse_expression(latex).operand.items) == (
        "indicator",
        (parse_expression("x > 0"),),
    )


@pytest.mark.parametrize(
    ("latex", "token"),
    [
        (r"a + \foo b", r"\foo"),
        (r"a + rac{1}{2}", "rac"),
        (r"x^Toldsymbol{w}", "oldsymbol"),
        (r"X^{ op}", "op"),
        (r"\lograc{1}{2}", r"\lograc"),
        ("a \x0crac12", r"\x0c"),
        ("a \x1b[2J", r"\x1b"),
        (r"\hat{theta}", "theta"),
        ("(a + b", "("),
        ("a + b)", ")"),
        ("(a + b]", "]"),
        (r"\frac{a}{b", "{"),
        ("a + |b", "|"),
        ("a +", "+"),
        ("x^2^3", "^"),
        ("2 3", "3"),
        ("1e-3", "1"),
        (r"\log n / n", r"\log"),
        (r"\log{a + b}", "{"),
        (r"{AB}^T", "{"),
        (r"a - \underbrace{b + c}_{d}", r"\underbrace"),
        (r"\overset{\sim}{x}", r"\overset"),
        (r"\begin{pmatrix} a & b \\ c \end{pmatrix}", r"\begin"),
    ],
)
def test_ambiguous_formula_is_unreadable_at_token(latex, token):
    result = parse_expression(latex)
    assert isinstance(result, Unreadable)
    assert result.token == token
    assert result.message.isprintable()
