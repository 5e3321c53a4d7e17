"""Conditions in the text around a display, with and without declarations."""

import pytest

from bvsym.check import check_text

REALS = r"let a, b, c, x, y \in \mathbb{R}"
RANDOM = r"let X, Y, Z \in \mathbb{R}: random"
MATRICES = r"let A, B \in \mathbb{R}^{n \times n}"


@pytest.mark.parametrize(
    ("declarations", "text"),
    [
        (REALS, r"If $a = b$, then \[ a^2 = b^2 \]"),
        (REALS, r"When $a$ and $b$ are equal, \[ a^2 = b^2 \]"),
        (REALS, r"For positive $a$, \[ |a| = a \]"),
        (REALS, r"For $a$ positive, \[ |a| = a \]"),
        (REALS, r"Since $a > 0$, \[ |a| = a \]"),
        (REALS, r"Because $a$ is positive, \[ |a| = a \]"),
        (REALS, r"Here $a$ is positive, so \[ |a| = a \]"),
        (REALS, r"Assume from now on that $a$ is positive. \[ |a| = a \]"),
        (REALS, r"At $x = 0$ we get \[ x^2 + a = a \]"),
        (REALS, r"In the special case $a = 1$, \[ a x = x \]"),
        (REALS, r"With $a = 1$ this becomes \[ a x = x \]"),
        (REALS, r"Taking $a = 1$, \[ a x = x \]"),
        (REALS, r"Plugging in $a = 1$ gives \[ a x = x \]"),
        (REALS, r"Substituting $a = 2b$, \[ a x = 2 b x \]"),
        (REALS, r"Let $a = 2$. Then \[ a^2 = 4 \]"),
        (REALS, r"Let $a = 2$. This is small. Then \[ a^2 = 4 \]"),
        (REALS, r"Let $a = 2b$. Then \[ a^2 = 4 b^2 \]"),
        (REALS, r"\[ |a| = a \] whenever $a \ge 0$."),
        (REALS, r"\[ |a| = a \] holds for $a \ge 0$."),
        (REALS, r"\[ |a| = a \] This holds only for $a \ge 0$."),
        (REALS, r"\[ |a| = a \] is true exactly when $a \ge 0$."),
        (REALS, r"We want to find $x$ such that \[ x^2 = a \]"),
        (REALS, r"Solve \[ 2x + 1 = 5 \]"),
        (REALS, r"Consider the equation \[ x^2 - 1 = 0 \]"),
        (REALS, r"Suppose for contradiction that \[ a^2 < 0 \]"),
        (RANDOM, r"Assuming independence, \[ E[XY] = E[X]E[Y] \]"),
        (RANDOM, r"For independent $X$ and $Y$, \[ E[XY] = E[X]E[Y] \]"),
        (RANDOM, r"Since $X$ and $Y$ are independent, \[ E[XY] = E[X]E[Y] \]"),
        (RANDOM, r"If $X$ is centred, \[ E[X^2] = Var(X) \]"),
        (RANDOM, r"If $X \sim N(0,1)$, \[ E[X^4] = 3 \]"),
        (RANDOM, r"Let $X \sim N(0,1)$. Then \[ E[X^4] = 3 \]"),
        (RANDOM, r"Let $X$ have mean zero. Then \[ E[X^2] = Var(X) \]"),
        (RANDOM, r"\[ E[XY] = E[X]E[Y] \] for independent variables."),
        (MATRICES, r"For symmetric matrices, \[ (AB)^T = BA \]"),
        (MATRICES, r"If $A$ and $B$ commute, \[ (A+B)(A-B) = A^2 - B^2 \]"),
    ],
)
def test_step_under_stated_condition_is_no_error(declarations, text):
    steps = check_text(text, declare=declarations).steps
    assert steps and not any(step.verdict.fails for step in steps)


@pytest.mark.parametrize(
    ("declarations", "text"),
    [
        (REALS, r"If $a > 0$, \[ |a| = a \] Also \[ |a| + a = 2a \]"),
        (REALS, r"If $a > 0$ we are done. \[ |a| = a \]"),
        (REALS, r"\[ a > 0 \Rightarrow |a| = a \] \[ |a| = a \]"),
        (REALS, r"Let $a = 2$. \[ a^2 = 4 \] Now take any $a$. \[ a^2 = 4 \]"),
        (REALS, r"\[ a = b \iff a c = b c + a^2 - a b \]"),
        (REALS, r"\[ a^2 = 1 \iff a = 1 \]"),
        (REALS, r"\[ a = 1 \iff a^2 = 1 \]"),
        (REALS, r"\[ a > 1 \iff a^2 > 1 \]"),
        (REALS, r"\begin{align} a &= 1 \\ \iff a^2 &= 1 \end{align}"),
        (REALS, r"\[ a = 1 \iff a^2 = 1 = 2 - 1 \]"),
        (REALS, r"\[ a^2 = 1 \Leftarrow a = 1 \] \[ a = 1 \]"),
        (REALS, r"\[ a = 1 \Leftarrow a^2 = 1 \]"),
        (REALS, r"\[ a = b \text{ and } b = 1 \iff a = 1 \]"),
        (RANDOM, r"Let $X$ and $Y$ be independent. \[ E[XZ] = E[X] E[Z] \]"),
        (RANDOM, r"\begin{example} Assume $E[X] = 0$. \end{example} \[ Var(X) = E[X^2] \]"),
        (RANDOM, r"\[ Var(X) = E[X^2] \] which would need $E[X] = 0$."),
        (RANDOM, r"\[ Var(X) = E[X^2] \] where $E[X] = 0$ is not assumed."),
        (RANDOM, r"Assuming $E[X] = 0$ would be wrong. \[ Var(X) = E[X^2] \]"),
        (RANDOM, r"Suppose $E[X] = 0$ does not hold. \[ Var(X) = E[X^2] \]"),
        (RANDOM, r"Suppose $E[X] = 0$ or $E[Y] = 0$. \[ Var(X) = E[X^2] \]"),
        (RANDOM, r"If $E[X] = 0$ fails, \[ Var(X) = E[X^2] \]"),
        (REALS, r"Suppose $a > 0$ or $b > 0$. \[ |a| = a \]"),
        (REALS, r"Suppose $a > 0$ with high probability. \[ |a| = a \]"),
        (REALS, r"Suppose $u_i > 0$ for some $i$. \[ |u_i| = u_i \]"),
        ("", r"Suppose $f(t) = 0$ for some $t$. \[ f(1) = 0 \]"),
        ("", r"Let $t$ be a root, so that $f(t) = 0$. \[ f(1) = 0 \]"),
        ("", r"Suppose that \[ f(t) = 0 \] Then \[ f(s) = 0 \]"),
        ("", r"Let $t$ be a point where $g(t) = t$. \[ g(2) = 2 \]"),
        ("", r"At the optimum, \[ g(t) = 0 \] Also \[ g(t + 1) = 0 \]"),
        ("", r"We solve \[ g(t) = t^2 \] Also \[ g(3) = 9 \]"),
        ("", r"The null hypothesis is \[ \mu = \mu_0 \] In truth \[ \mu - \mu_0 = 0 \]"),
        ("", r"If $x > 0$, \[ f(x) = x \] Then \[ f(-1) = -1 \]"),
        ("", r"\[ f(x) = x \quad \text{for } x > 0 \] Then \[ f(-1) = -1 \]"),
        ("", r"\[ f(x) = 2x, \quad 0 \le x \le 1 \] Then \[ f(2) = 4 \]"),
        ("", r"\[ f(x) = 2x \] for $x \in [0, 1]$, and zero elsewhere. Then \[ f(2) = 4 \]"),
        ("", r"\[ x \leftarrow x + 1 \] \[ w = w - \eta g \] \[ \eta g = 0 \]"),
    ],
)
def test_step_outside_stated_condition_is_not_proved(declarations, text):
    steps = check_text(text, declare=declarations).steps
    last_chain = [step for step in steps if step.written.chain == steps[-1].written.chain]
    assert not all(step.verdict.holds for step in last_chain)


@pytest.mark.parametrize(
    ("sentence", "formula"),
    [
        (r"Let $k = n/3$, rounded up.", "3k = n"),
        (r"Let $z = a x$ plus noise.", "z - a x = 0"),
        (r"Let \[ z = a x \] plus noise.", "z - a x = 0"),
        (r"Let $r = a - b$ in absolute value.", "r + b = a"),
        (r"Let $q = e^u$, up to a constant.", r"\log q = u"),
        (r"Let $G = B B^T$ with its diagonal set to one.", "G - B B^T = 0"),
        (r"Let $c_n = 2n$ for even $n$.", "c_3 + 1 = 7"),
        (r"The kernel is $g(u) = 1 - u^2$, supported on $[-1, 1]$.", "g(2) + 3 = 0"),
        (r"Let $Z \sim N(0, 1)$, conditioned on being positive.", "E[Z] = 0"),
        (r"Draw $Z \sim N(0, 1)$ and clip it to $[-2, 2]$.", "E[Z^2] = 1"),
        (r"Sample $Z \sim N(0, 1)$, then rescale it.", "E[Z^2] = 1"),
        (r"Let $M \sim \mathrm{Poisson}(r)$, with the zeros removed.", "E[M] = r"),
        (r"Let $T \sim \mathrm{Exp}(3)$. (The parametrization of NumPy is used.)", "E[T] = 1/3"),
        (r"Let $Y \overset{d}{=} -Y$. \[ Y = 0 \]", "E[Y^2] = 0"),
        (r"Let $A = U D V^T$ be the full SVD.", "A^T = V D U^T"),
    ],
)
def test_step_under_uncertain_statement_stays_open(sentence, formula):
    verdict = check_text(rf"{sentence} \[ {formula} \]").steps[-1].verdict
    assert verdict.value in ("needs-assumption", "undecided")


@pytest.mark.parametrize(
    "continuation",
    [
        ", where $n$ is even",
        " and $j = 2n$",
        " be the width",
        ", called the width",
        " and call it the width",
        ", in other words a third",
    ],
)
def test_definition_before_ordinary_continuation_is_used(continuation):
    assert check_text(rf"Let $k = n/3${continuation}. \[ 3k = n \]").steps[-1].verdict.holds


def test_false_formula_does_not_replace_stated_factorization():
    text = r"Let $S = R^T R$ be the factorization. \[ S = R R^T \] \[ S^{-1} = R^{-1} R^{-T} \]"
    assert [step.verdict.holds for step in check_text(text).steps] == [False, True]


@pytest.mark.parametrize(
    ("sentence", "is_open"),
    [
        ("$A$ and $B$ commute.", True),
        ("Suppose that $A$ commutes with $B$.", True),
        ("Let $A$ and $B$ be circulant.", True),
        ("Let $A$ be the first factor.", False),
    ],
)
def test_unparsed_property_of_declared_symbols_prevents_refutation(sentence, is_open):
    text = rf"{sentence} We expand the square. \[ (A + B)^2 = A^2 + 2AB + B^2 \]"
    verdict = check_text(text, declare=MATRICES).steps[-1].verdict
    assert verdict.value in (("needs-assumption", "undecided") if is_open else ("refuted",))
