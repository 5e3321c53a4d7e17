"""The text can override the default meaning of a symbol and the default array layout."""

import pytest

from bvsym import check_text


def get_verdict(prose: str, formula: str) -> str:
    return str(check_text(f"{prose}\n\\[ {formula} \\]\n", format="latex").steps[-1].verdict)


@pytest.mark.parametrize(
    ("prose", "formula"),
    [
        (r"Let $z \in \mathbb{C}$.", "|z|^2 = z^2"),
        ("Let $N$ be a Poisson number of claims.", r"E[\sum_{i=1}^N X_i] = \sum_{i=1}^N E[X_i]"),
        ("Let $e$ be the error rate.", r"\log e = 1"),
        ("Let $I$ be the Fisher information.", "I^{-1} = I"),
        (r"The horizon is $T$ and $\gamma \in (0, 1)$.", r"\gamma^T = \gamma"),
        ("Let $x'$ be another input.", "(x - x')^2 = 0"),
        ("Let $P$ be a transition matrix and $t$ the number of steps.", "(P^t)^t = P"),
    ],
)
def test_overridden_default_is_not_used_in_a_proof(prose: str, formula: str) -> None:
    assert get_verdict(prose, formula) not in ("proved", "conditional")


@pytest.mark.parametrize(
    ("prose", "formula", "expected"),
    [
        ("Let $e$ be the base of the natural logarithm.", r"\log e = 1", "proved"),
        ("Let $I$ be the identity.", "I^{-1} = I", "proved"),
        (r"We write gradients as rows. Let $w, a \in \mathbb{R}^d$.", r"\nabla_w a^T w = a^T", "conditional"),
        (r"Let $x \in \mathbb{R}^n$.", r"\|x - 1\|^2 = \sum_{i=1}^n (x_i - 1)^2", "conditional"),
    ],
)
def test_true_step_under_stated_notation(prose: str, formula: str, expected: str) -> None:
    assert get_verdict(prose, formula) == expected
