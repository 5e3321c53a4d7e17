"""The words and phrases that the grammar knows. Any other word has the category `UNKNOWN`."""

from enum import Enum, auto


class Modality(Enum):
    """How a sentence presents a statement."""

    GIVEN = auto()  # let, assume, where: it holds from here on
    CONDITION = auto()  # if, for: it holds for the adjacent display
    REASON = auto()  # since, using: it is asserted to justify the adjacent display
    CONCLUSION = auto()  # then, it follows
    NONE = auto()  # a plain assertion
    DENIED = auto()  # negated, questioned, or embedded in a clause that was not parsed


class Category(Enum):
    UNKNOWN = auto()
    FORMULA = auto()
    NUMBER = auto()
    PUNCTUATION = auto()
    AND = auto()
    DETERMINER = auto()
    ADJECTIVE = auto()
    NOUN = auto()
    ATTRIBUTE = auto()  # a noun that takes a value: "mean $m$"
    LINK = auto()  # an adjective or a noun that takes a symbol: "independent of $X$"
    COPULA = auto()
    HAVE = auto()
    WITH = auto()
    PREPOSITION = auto()
    RELATIVE = auto()
    ADVERB = auto()  # changes nothing at the start of a clause or before a complement
    PRONOUN = auto()
    SUBORDINATOR = auto()  # sets the modality wherever it stands
    IMPERATIVE = auto()  # sets the modality only at the start of a clause
    NEGATION = auto()
    END = auto()


# Each table maps a meaning to its comma-separated phrases. A meaning is a `+`-separated list of properties,
# of which those that end in `?` are customary rather than certain.
_ADJECTIVES = {
    **{name: name for name in ("symmetric", "orthogonal", "idempotent", "diagonal", "orthonormal")},
    "invertible": "invertible, nonsingular",
    "positive definite": "positive definite, spd",
    "positive semidefinite": "positive semidefinite, psd, nonnegative definite",
    "skew": "skew symmetric, antisymmetric",
    "full column rank": "full column rank, linearly independent columns",
    "full row rank": "full row rank, linearly independent rows",
    "full column rank?": "full rank",
    "orthonormal columns": "orthonormal columns",
    "orthonormal rows": "orthonormal rows",
    "square": "square",
    "unit": "unit, unit length, unit norm",
    "positive": "positive, strictly positive",
    "negative": "negative, strictly negative",
    "nonnegative": "nonnegative",
    "nonzero": "nonzero",
    "random": "random",
    "fixed": "fixed, deterministic, nonrandom, known, nonstochastic",
    "independent": "independent, mutually independent, jointly independent, statistically independent,"
    " independently, independently distributed, independent of each other, independent of one another",
    "iid": "iid, independent and identically distributed, independent identically distributed,"
    " independently and identically distributed, independently identically distributed",
    "uncorrelated": "uncorrelated, pairwise uncorrelated, mutually uncorrelated, pairwise independent",
    "zero mean": "zero mean, mean zero, zero expectation",
    "unit variance": "unit variance",
    "normal": "normal, gaussian, normally distributed, multivariate normal, multivariate gaussian",
    "normal+zero mean+unit variance": "standard normal, standard gaussian",
    "uniform": "uniform, uniformly distributed, uniformly, continuous uniform",
    "discrete uniform": "discrete uniform",
    **{name: f"{name}, {name} distributed" for name in ("bernoulli", "binomial", "poisson", "gamma", "beta")},
    "exponential": "exponential, exponentially distributed",
    "retraction": "correlated, dependent, singular, asymmetric, nonsymmetric, rank deficient, indefinite",
    "general": "arbitrary, general, generic",
    "": "real, real valued, discrete, continuous, unknown, true, finite, common, equal, same, additive, new,"
    " identically distributed, homoskedastic, homoscedastic, observed, white, single, column, distributed,"
    " integrable, square integrable, measurement, model, regression, input, output, response, training",
}
_NOUNS = {
    "matrix": "matrix, design matrix, data matrix",
    "matrix+symmetric?+idempotent?": "hat matrix, orthogonal projection, orthogonal projection matrix,"
    " orthogonal projector",
    "matrix+idempotent?": "projection matrix",
    "matrix+identity": "identity matrix",
    "vector": "vector",
    "vector+ones": "vector of ones, vector of all ones, all ones vector, ones vector",
    "array": "array",
    "scalar": "scalar, number, real number",
    "fixed": "constant",
    "random": "rv, random variable",
    "random+iid": "random sample",
    "noise": "noise, error, noise term, error term, disturbance",
    "observations": "observation, response",
    "antecedent": "it, they, each of them, all of them, this distribution, these variable",
    "entries": "entry, component, element, coordinate",
    "distribution": "distribution, population",
    "": "variable, coefficient, weight, value, point, quantity, function, sample, draw, data,"
    " singular value decomposition, svd, eigendecomposition, eigenvalue decomposition,"
    " spectral decomposition, term, feature, predictor, label, target",
    "opaque": "independent variable, dependent variable, orthogonal design, row vector, orthogonal columns",
}
_ATTRIBUTES = {
    "mean": "mean, expectation, expected value, mean vector",
    "variance": "variance",
    "covariance": "covariance, covariance matrix, variance covariance matrix",
    "deviation": "standard deviation, sd",
    "correlation": "correlation, correlation coefficient",
    "pairwise correlation": "pairwise correlation",
    "size": "size, dimension, length, order",
    "scale": "scale, scale parameter",
    "rate": "rate, rate parameter",
    "shape": "shape, shape parameter",
    "precision": "precision",
    "parameter": "parameter, success probability",
    "columns": "columns",
    "rows": "rows",
}
_LINKS = {
    "independent of": "independent of, independent from, independently of",
    "uncorrelated with": "uncorrelated with",
    "orthogonal to": "orthogonal to, perpendicular to",
    "copy of": "independent copy of, iid copy of",
    "row of": "th row of",
    "column of": "th column of",
    "entry of": "th entry of, th element of, th component of, th coordinate of",
    "values in": "values in, taking values in, supported on",
}
_SUBORDINATORS = {
    "GIVEN": "where, given that, under the assumption that",
    "CONDITION": "if, when, whenever, assuming, assuming that, provided, provided that, as long as, in case,"
    " in the case, in the case where, in the case that, in the special case, the case, under",
    "REASON": "since, because, using, use, used, uses, employing, substituting, applying, recall,"
    " recall that, recalling, note that, noting that, the fact that, assumes, assumes that, assumption that",
    "CONCLUSION": "then, thus, hence, therefore, so, so that, follows that, implies, means that, yields,"
    " gives, get, obtain, given by, eg, for example, for instance, with respect to, with probability",
}
_OTHERS = {
    Category.PUNCTUATION: {"": "but, while, whereas, ie"},
    Category.AND: {"": "and, as well as"},
    Category.DETERMINER: {
        "indefinite": "a, an, some, any, two, three, another",
        "definite": "the, our, this, these, its, their, each, every, all, both, all the",
    },
    Category.COPULA: {
        "singular": "is, denotes, represents, is assumed to be, is taken to be",
        "": "are, be, denote, represent, to be, are assumed to be, are taken to be",
    },
    Category.HAVE: {"singular": "has, is assumed to have", "": "have, to have, are assumed to have"},
    Category.WITH: {"": "with, having, each with, all with, each having, each of which has"},
    Category.PREPOSITION: {
        "of": "of",
        "for": "for",
        "from": "from, drawn from, sampled from, following, follows, follow, according to, distributed as",
        "": "in, on, to, by, at, as, over, between, into, than, about, times, plus, minus",
    },
    Category.RELATIVE: {"that": "that, such that, satisfying", "": "which, whose"},
    Category.ADVERB: {
        "now": "now, next, this time",
        "instead": "instead",
        "also": "also, further, furthermore, moreover, additionally, in addition, still",
        "": "first, second, finally, here,"
        " again, throughout, henceforth, from now on, will, shall, always, us, simply, just, only,"
        " for simplicity, without loss of generality, drawn, sampled, thin, reduced, compact",
    },
    Category.PRONOUN: {"": "we, we can, we may, you, there"},
    Category.IMPERATIVE: {
        "assume": "assume, suppose, it is assumed",
        "": "let, lets, consider, define, defining, fix, take, given, write, writing, denoting, denote by,"
        " observe, choose, pick, model, set",
    },
    Category.NEGATION: {
        "retraction": "not, no, no longer, never, neither, nor, without, cannot, "
        + ", ".join(
            f"{verb} the assumption"
            for verb in ("drop", "dropping", "relax", "relaxing", "remove", "removing")
        ),
        "": "unless, whether, or, either, except, only if, if and only if, iff, even if, even when,"
        " even though, rather than, instead of, might, could, would, may, were, want, wish, hope, show,"
        " prove, verify, check, test, claim, hypothesis, wrong, wrongly, false, incorrect, incorrectly,"
        " mistake, tempting, fail, fails, rarely,"
        " seldom, sometimes, approximately, asymptotically, nearly, roughly",
    },
}

type Entry = tuple[Category, str]


def _pluralize(phrase: str) -> str:
    if phrase.endswith("matrix"):
        return phrase.removesuffix("x") + "ces"
    return phrase[:-1] + "ies" if phrase.endswith(("ry", "ty")) else phrase + "s"


def _index_phrases(tables: dict[Category, dict[str, str]]) -> dict[str, Entry]:
    return {
        phrase.strip(): (category, meaning)
        for category, table in tables.items()
        for meaning, phrases in table.items()
        for phrase in phrases.split(",")
    }


PLURALS = {
    _pluralize(phrase): entry
    for phrase, entry in _index_phrases({Category.NOUN: _NOUNS, Category.ATTRIBUTE: _ATTRIBUTES}).items()
}
PHRASES = PLURALS | _index_phrases(
    {
        Category.NOUN: _NOUNS,
        Category.ADJECTIVE: _ADJECTIVES,
        Category.ATTRIBUTE: _ATTRIBUTES,
        Category.LINK: _LINKS,
        Category.SUBORDINATOR: _SUBORDINATORS,
        **_OTHERS,
    }
)
MAX_PHRASE_LENGTH = max(phrase.count(" ") for phrase in PHRASES) + 1
# After a noun, these participles add detail, whereas others ("multiplied by") may change what is meant.
DETAIL_PARTICIPLES = frozenset(
    {"describing", "representing", "containing", "holding", "consisting", "taking", "giving", "modelling"}
    | {"modeling", "defined", "denoted", "called", "indexed", "obtained", "observed", "measured", "chosen"}
)
SUBSTITUTING_WORDS = (
    "setting",
    "putting",
    "taking",
    "choosing",
    "plugging",
    "substituting",
    "inserting",
    "at",
)
# Words outside the grammar that name or announce a standard calculation, and so change no claim.
ROUTINE_WORDS = frozenset(
    [
        "above",
        "again",
        "algebra",
        "algebraic",
        "answer",
        "applying",
        "becomes",
        "below",
        "bias",
        "bracket",
        "brackets",
        "calculate",
        "calculation",
        "can",
        "chain",
        "collect",
        "collecting",
        "completing",
        "compute",
        "computed",
        "computing",
        "decomposition",
        "definition",
        "density",
        "derivative",
        "derivatives",
        "derive",
        "determinant",
        "differentiate",
        "differentiating",
        "differentiation",
        "easy",
        "entropy",
        "equal",
        "equals",
        "equation",
        "estimator",
        "example",
        "exercise",
        "expand",
        "expanding",
        "expands",
        "expansion",
        "expression",
        "fact",
        "factor",
        "factoring",
        "find",
        "form",
        "formula",
        "gradient",
        "gradients",
        "hessian",
        "hold",
        "holds",
        "identity",
        "integral",
        "integrate",
        "integrating",
        "inverse",
        "jacobian",
        "know",
        "known",
        "law",
        "lemma",
        "likelihood",
        "linear",
        "linearity",
        "log",
        "logarithm",
        "loss",
        "moment",
        "namely",
        "need",
        "norm",
        "note",
        "objective",
        "partial",
        "power",
        "probability",
        "product",
        "proof",
        "property",
        "proposition",
        "quadratic",
        "quotient",
        "reads",
        "rearranging",
        "respect",
        "result",
        "rewrite",
        "rule",
        "satisfies",
        "see",
        "series",
        "show",
        "sigmoid",
        "simple",
        "simplifies",
        "simplify",
        "simplifying",
        "softmax",
        "solution",
        "squared",
        "squares",
        "standard",
        "step",
        "sum",
        "taking",
        "theorem",
        "total",
        "trace",
        "transpose",
        "useful",
        "well",
        "what",
        "work",
        "written",
    ]
)
NUMBER_WORDS = {"zero": "0", "one": "1"}
