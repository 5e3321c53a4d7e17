import pytest

from bvsym.documents import read_text
from bvsym.errors import InputError
from bvsym.syntax import read_declaration, to_latex
from bvsym.syntax.statements import Reset


def parse_declaration(text):
    return read_declaration(read_text(f"% bvsym: {text}").blocks[0])


def test_let_parses_space_distribution_range_and_properties():
    let = parse_declaration(
        r"let u_i, v_i \in \mathbb{R}^p \sim \mathcal{N}(0, S) for i = 1, \ldots, n: iid, non-zero"
    )
    assert list(map(to_latex, let.names)) == ["u_i", "v_i"]
    assert (to_latex(let.space), to_latex(let.distribution)) == (r"\mathbb{R}^p", r"\mathcal{N}(0, S)")
    assert [(to_latex(binding.start), to_latex(binding.stop)) for binding in let.bindings] == [("1", "n")]
    assert let.adjectives == ("iid", "nonzero")


@pytest.mark.parametrize(
    "names", [r"\mathcal{D}, x", r"g^{(\mathcal{D})}(x), f(x)", r"\epsilon, \epsilon'", r"X_1, \dots, X_n"]
)
def test_let_accepts_calls_primes_and_ellipses_as_names(names):
    assert ", ".join(map(to_latex, parse_declaration(f"let {names}: random").names)) == names


def test_assume_parses_index_conditions():
    assume = parse_declaration(r"assume \mathrm{Cov}(y_i, y_j) = \rho for i \neq j")
    assert to_latex(assume.relation) == r"\mathrm{Cov}(y_i, y_j) = \rho"
    assert list(map(to_latex, assume.conditions)) == [r"i \neq j"]
    assert parse_declaration(r"assume a \perp b \perp c").relation.signs == (r"\perp", r"\perp")


def test_define_parses_name_and_value():
    define = parse_declaration(r"define \mathrm{var}(x) := (a, b)")
    assert (to_latex(define.name), to_latex(define.value)) == (r"\mathrm{var}(x)", "(a, b)")


def test_bare_keywords_parse_as_marks_and_reset():
    assert (parse_declaration("define").kind, parse_declaration("define").steps) == ("define", ())
    assert (parse_declaration("skip 2, 3").kind, parse_declaration("skip 2, 3").steps) == ("skip", (2, 3))
    assert isinstance(parse_declaration("reset"), Reset)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "1:10: the declaration is empty"),
        ("asume a = b", "1:10: .*did you mean `assume`"),
        ("let x: symetric", "1:17: .*did you mean `symmetric`"),
        ("let x:", "adjectives are expected"),
        ("let x", "needs a set"),
        ("let x = 2", "use `define`"),
        (r"let 2 \in \mathbb{R}", "1:14: .*a name is expected"),
        (r"let x \in \mathbb{R", "never closed"),
        (r"let x \in \Real", r"`\\Real` is not a command"),
        ("assume x", "an equation, an inequality or an independence is expected"),
        ("assume a = b, c = d", "one statement"),
        ("define a + b = c", "takes a name"),
        ("skip 0", "numbers of relations"),
        ("reset all", "nothing follows"),
    ],
)
def test_malformed_declaration_raises_error_with_position(text, message):
    with pytest.raises(InputError, match=message):
        parse_declaration(text)
