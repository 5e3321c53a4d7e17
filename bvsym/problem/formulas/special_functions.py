"""The entire cosine integral, which SymPy lacks."""

import sympy
from sympy import Expr


class Cin(sympy.Function):  # type: ignore[misc]
    """The integral of (1 - cos t) / t from 0 to z."""

    @classmethod
    def eval(cls, z: Expr) -> Expr | None:
        if z.is_zero:
            return sympy.S.Zero
        return cls(-z) if z.could_extract_minus_sign() else None

    def rewrite_as_ci(self) -> Expr:
        return sympy.EulerGamma + sympy.log(self.args[0]) - sympy.Ci(self.args[0])

    def _eval_evalf(self, prec: int) -> Expr:
        return self.rewrite_as_ci()._eval_evalf(prec + 20)

    def _eval_is_real(self) -> bool | None:
        return True if self.args[0].is_real else None
