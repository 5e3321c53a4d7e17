import pytest

from bvsym.documents import formula_of, read_text
from bvsym.syntax import get_last_side, read_formula, to_latex
from bvsym.syntax.statements import Unreadable


def parse_chains(latex):
    return read_formula(formula_of(latex))


def test_margin_reason_keeps_equations_and_restriction_does_not():
    first, second = parse_chains(r"a &= b && \text{(since $u = 0$)} \\ &= c && \text{unless } v = 0")[0].links
    assert [to_latex(reason) for reason in first.reasons] == ["u = 0"] and not second.reasons


def format_chains(chains):
    def format_side(element):
        return "?" if isinstance(element.tree, Unreadable) else element.latex

    def format_chain(element):
        steps = (
            f"{link.sign} {format_side(right)}"
            for link, right in zip(element.links, element.sides[1:], strict=True)
        )
        return " ".join(
            filter(None, [element.connective, "brace" * element.brace, format_side(element.sides[0]), *steps])
        )

    return "; ".join(map(format_chain, chains))


@pytest.mark.parametrize(
    ("latex", "expected"),
    [
        (r"a &= b \\ &\leq c \,. \nonumber", r"a = b \le c"),
        (r"a ={}& b \\[4pt] &- c \\ ={}& d", "a = b - c = d"),
        (r"a &= \left[ b \right. \\ &\qquad \left. {} + c \right]", "a = [b + c]"),
        (r"a &= b \times \\ &\times c = \\ &= d", r"a = b \times c = d"),
        (r"a &= b \\ &\quad c", "a = b c"),
        (r"& a \\ &= b \\ & c \\ &= d", "a = b; c = d"),
        (r"a &= b \\ -c &= d", "a = b; -c = d"),
        (r"\begin{gather} a = b \\ -c = d \end{gather}", "a = b; -c = d"),
        (r"\begin{multline} a \\ -c = d \end{multline}", "a - c = d"),
        (r"a = b, c = d; \quad e = f \text{ where } x = y", "a = b; c = d; e = f; where x = y"),
        (r"a &= b & x &= y \\ &= c & &= z", "a = b = c; x = y = z"),
        (r"a &= b && x = 0 \\ &= c", "x = 0; a = b = c"),
        (r"a = b \\ \Rightarrow c = d \iff e = f", "a = b; implies c = d; iff e = f"),
        (r"a = b \rightarrow c = d", "a = b; implies c = d"),
        (r"\begin{cases} a = 1 \\ b = 2 \end{cases}", "a = 1; b = 2"),
        (r"a \stackrel{\text{def}}{=} b \triangleq c \coloneqq d := e", "a := b := c := d := e"),
        (r"a <= b \not= c \overset{d}{=} e", r"a \le b \neq c \overset{d}{=} e"),
        (r"a, b \in S, X \perp\!\!\!\perp Y", r"a, b \in S; X \perp Y"),
        (r"a = b \quad \mathrm{and} \quad c = d \quad where \quad e = f", "a = b; and c = d; where e = f"),
        (r"a &= b \quad | \cdot 2 \\ &= c \quad \mathrm{(by\ symmetry)} \\ &= d \eqno(1)", "a = b = c = d"),
        (r"P(X = x) = p", "P(X = x) = p"),
        (r"a &= b & (A u \text{ is known)} \\ &= c & A \text{ has full rank} \\ &= d", "a = b = c = d"),
        (r"a &= b \quad \ldots (4) \\ &= c \qquad (by\ symmetry)", "a = b = c"),
        (r"a &= b \\ \texttt{fit(u, 2)} &= c", "a = b; ? = c"),
        (r"a &= b \\ \text{(by symmetry)} &= c", "a = b = c"),
        (r"\eqalign{a &= b \cr &= c}", "a = b = c"),
        (r"\begin{matrix} a &=& b \\ &=& c \end{matrix}", "a = b = c"),
        (r"\frac{\delta u^2}{\delta u} = \frac{\delta}{\delta + u}", r"? = \frac{\delta}{\delta + u}"),
        (r"\chance{u \le v} = c", "? = c"),
        (r"P(u > 0 \text{ and } v > 0 \text{ or } w > 0) = c", "? = c"),
        (r"x = 3,142 = y", "x = 3, 142 = y"),
        (r"\text{Model: } y = x", "y = x"),
        (r"a = \underbrace{b}_{=0} + \overbrace{c}^{d e}", "a = b + c; brace b = 0; brace c = d e"),
        (
            r"a = \underbrace{b}_{\text{bias}^2} + \underbrace{c}_{(1)} \underbrace{X}_{n \times p}",
            "a = b + c X",
        ),
    ],
)
def test_read_formula_splits_layout_into_chains(latex, expected):
    assert format_chains(parse_chains(latex)) == expected


@pytest.mark.parametrize(
    ("latex", "expected"),
    [
        (r"a &= \frac{b}{c \\ &= d \\ &= (e \\ &= f \\ &= g", "a = ? = d = ? = f = g"),
        (r"a = b) = c = d", "a = ? = c = d"),
        (r"a = b \\ -c = d", "a = ? = d"),
        (r"a = b \\ (c + d)", "a = ?"),
        (r"a = b \quad |-c|", "a = ?"),
        (r"a &= b - \\ &- c", "a = ?"),
        (r"a = b \text{ plus } c", "a = ?"),
        (r"a = b, \quad x = y \\ = c", "a = b; x = y; ? = c"),
        ("= a", "? = a"),
    ],
)
def test_ambiguous_side_leaves_other_sides_readable(latex, expected):
    assert format_chains(parse_chains(latex)) == expected


def test_notes_remarks_and_labels_attach_to_links():
    (chain,) = parse_chains(
        r"""\begin{align} a &\overset{\eqref{eq:one}}{=} b && \text{linearity} \label{eq:two} \\
        &= c \qquad (\text{since } E[x] = 0) \\ &= d \quad \big| \text{ by (3)} \tag{4} \end{align}"""
    )
    assert [side.latex for side in chain.sides] == ["a", "b", "c", "d"]
    assert [link.cites for link in chain.links] == [("eq:one",), (), ("3",)]
    assert [link.labels for link in chain.links] == [("eq:two",), (), ("4",)]
    assert [link.remark for link in chain.links[:2]] == ["linearity", "(since E[x] = 0)"]
    assert [(link.position.line, link.position.column) for link in chain.links[:2]] == [(1, 43), (2, 10)]


@pytest.mark.parametrize(
    ("latex", "variables", "conditions"),
    [
        (r"a = b \quad \forall i", ["i"], []),
        (r"\forall x \in S: a = b", ["x"], []),
        (r"a = b, \quad i, j = 1, 2, \ldots, n.", ["i", "j"], []),
        (r"a = b \text{ for $i \neq j$}", [], [r"i \neq j"]),
        (r"a = b \quad (x > 0)", [], ["x > 0"]),
        (r"a = b \text{ for } 0 \le p \le 1", [], [r"0 \le p \le 1"]),
        (r"a = b, \quad \text{if} \quad x = 0", [], ["x = 0"]),
    ],
)
def test_qualifier_yields_bindings_and_conditions(latex, variables, conditions):
    (chain,) = parse_chains(latex)
    (qualifier,) = chain.qualifiers
    assert format_chains([chain]) == "a = b"
    assert [binding.variable.name for binding in qualifier.bindings] == variables
    assert list(map(to_latex, qualifier.conditions)) == conditions


@pytest.mark.parametrize(
    "latex",
    [
        r"a = b \quad \text{if $X$ is symmetric}",
        r"a = b \quad \text{for some } i",
        r"a = b \text{ metres}",
        r"H_0: a = b",
        r"\min_w \quad & f \\ \text{s.t.} \quad & c = d \\ & a = b",
    ],
)
def test_unparsed_qualifier_is_kept_as_not_understood(latex):
    chain = parse_chains(latex)[-1]
    assert format_chains([chain]) == "a = b"
    assert not chain.qualifiers[0].understood


def test_leading_sign_continues_previous_display():
    first, second = read_text(r"\[ a = b \text{ where } x = y \] \[ = c \]").blocks
    (chain,) = read_formula(second, get_last_side(read_formula(first)))
    assert chain.continues
    assert format_chains([chain]) == "b = c"
