"""The interpretations of one step, ordered by increasing number of default assumptions."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from bvsym.elaboration.document import safeguards
from bvsym.elaboration.document.scope import DocumentState
from bvsym.elaboration.document.stated_facts import normalize_letter
from bvsym.elaboration.expressions import relations
from bvsym.elaboration.expressions.context import Context, ElaborationError, Options
from bvsym.elaboration.expressions.dispatch import RULES
from bvsym.elaboration.inference.assumptions import describe_types, find_undeclared_symbols
from bvsym.elaboration.steps import Assumption, Expression, Premise, StepInterpretation
from bvsym.elaboration.symbols.names import MERGEABLE_FONTS, Name, iter_letters
from bvsym.elaboration.symbols.symbol_table import Definition, Entry, Fact, Origin, SymbolTable, Variable
from bvsym.elaboration.symbols.usage import Usage
from bvsym.syntax import tree
from bvsym.terms.claims import Claim, Hypothesis, Relation, get_free_symbols
from bvsym.terms.shapes import SCALAR, ShapeError, Size
from bvsym.terms.term import Kind, Op, Term


@dataclass(frozen=True)
class StepRequest:
    """A `claim` to elaborate, the rows that it `follows` from, and the `facts` that the text states.

    `equations` maps the earlier equations that a proof may use to their steps. `size_hints` are as in
    `Context`. `is_cautious` forbids a refutation, and `has_unparsed_text` forbids it for undeclared symbols.
    `is_stationary` means that `follows` sets a derivative to zero. `reasons` are the tentative facts that
    become hypotheses if all symbols are declared, since such a step takes no premises.
    """

    claim: Fact
    follows: Sequence[Fact] = ()
    facts: Sequence[Fact] = ()
    equations: Mapping[Fact, int] = field(default_factory=dict)
    size_hints: Mapping[int, Size] = field(default_factory=dict)
    is_cautious: bool = False
    has_unparsed_text: bool = True
    is_stationary: bool = False
    reasons: Sequence[Fact] = ()


class ShapeMismatchError(Exception):
    """Shapes do not match. `is_stated` if all shapes are stated, and `is_certain` if they are current."""

    def __init__(self, message: str, is_stated: bool, is_certain: bool) -> None:
        super().__init__(re.sub(r"\?\d+", "?", message))  # an unsolved size has no name
        self.is_stated, self.is_certain = is_stated, is_certain


class _Candidate(NamedTuple):
    """`is_complete` is false if some facts did not fit the step and were left out."""

    goal: Claim
    conditions: list[Claim]
    claims_by_fact: dict[Fact, list[Claim]]
    context: Context
    is_complete: bool = True


class Interpreter:
    def __init__(self, state: DocumentState) -> None:
        self._state, self._symbols = state, state.symbols

    def interpret_step(self, request: StepRequest) -> tuple[list[StepInterpretation], dict[int, Size]]:
        """Return the interpretations, and the size of each I and 1.

        They are: the most general typing, the likely typing, that with the customary meanings of symbols, and
        that with earlier results. Raise ElaborationError or ShapeMismatchError if there is none.
        """
        facts = [*request.follows, *(fact for fact in request.facts if not fact.tentative)]
        likely = self._elaborate_likely(request, facts)
        reasons = [replace(fact, tentative=False) for fact in request.reasons]
        if reasons and not _find_undeclared_names(likely.context, likely.goal.terms):
            facts += reasons
            likely = self._elaborate_likely(request, facts)
        general = self._elaborate_general(request, likely)
        customary = self._elaborate_customary(request, facts, likely)
        candidates: dict[Claim, _Candidate] = {}
        for candidate in filter(None, (general, likely, customary)):
            if candidate is likely or candidate.goal not in candidates:
                candidates[candidate.goal] = candidate
        interpretations = [self._build_interpretation(request, item, general) for item in candidates.values()]
        accepts_premises = interpretations[0].undeclared or request.is_cautious
        extended = accepts_premises and self._interpret_with_premises(
            request, facts, customary or likely, general
        )
        if extended:
            interpretations = [replace(item, refutable=False) for item in (*interpretations, extended)]
            if replace(interpretations[-1], premises=()) == interpretations[-2]:
                del interpretations[-2]
        return interpretations, likely.context.record.constant_sizes

    def check_well_formed(self, fact: Fact) -> None:
        """Raise ElaborationError or ShapeMismatchError if `fact` has no interpretation."""
        self._elaborate_likely(StepRequest(fact), [])

    def interpret_expression(self, node: tree.Node) -> Expression:
        request = StepRequest(Fact(tree.Relation(node.token, (node, node), ("=",)), "", 0))
        result = self._build_interpretation(request, self._elaborate_likely(request, []), None)
        return Expression(
            result.goal.terms[0],
            result.hypotheses,
            result.definitions,
            result.inferred,
            result.default_assumptions,
            result.undeclared,
        )

    def _elaborate_likely(self, request: StepRequest, facts: list[Fact]) -> _Candidate:
        try:
            candidate = self._elaborate(request, facts, Options())
        except (ElaborationError, ShapeMismatchError) as error:
            if isinstance(error, ShapeMismatchError) and error.is_certain:
                raise
            is_stated = isinstance(error, ShapeMismatchError) and error.is_stated
            for options in (Options(merge_fonts=True), Options(expand=False))[: 1 if is_stated else 2]:
                fallback = self._try_elaborate(request, facts, options)
                if fallback and not self._commutes_matrices(fallback.context):
                    return fallback
            raise
        # A derivative holds the data y of a model y = X beta + epsilon fixed.
        parts = (part for term in candidate.goal.terms for part in term.walk())
        has_model = any(definition.noise for definition in candidate.context.record.definitions)
        if has_model and any(part.op in (Op.DERIVATIVE, Op.OPTIMUM) for part in parts):
            return self._try_elaborate(request, facts, Options(observed=True)) or candidate
        return candidate

    def _commutes_matrices(self, context: Context) -> bool:
        """Return whether `context` types as scalars several names that this section describes as matrices."""
        entries = (
            self._symbols.entries.get(name)
            for symbol, name in context.inference.names.items()
            if symbol.shape == SCALAR and not symbol.random
            if name.is_capital and name in self._symbols.recent_names
        )
        arrays = [
            x for x in entries if isinstance(x, Variable) and (x.array or x.shape not in (None, SCALAR))
        ]
        return len(arrays) > 1

    def _elaborate_general(self, request: StepRequest, likely: _Candidate) -> _Candidate | None:
        """Elaborate the step with default scalars as matrices, and default constants as random."""
        context, terms = likely.context, likely.goal.terms
        undeclared = find_undeclared_symbols(context.inference, terms)
        if not undeclared:
            return None
        scalars = frozenset(
            name for symbol, name in context.inference.names.items() if symbol.shape == SCALAR
        )
        numbers = frozenset(
            name for name in scalars if name.is_word or name.without_call in context.usage.numbers
        )
        has_arrays = any(not part.scalar for term in terms for part in term.walk())
        has_powers = "power" in context.usage.features and not all(
            name.is_capital for name in undeclared.values()
        )
        choices = [] if has_arrays or has_powers else [numbers]
        choices += [scalars] if has_arrays or "chance" in context.usage.features else []
        for kept in dict.fromkeys(choices):
            options = replace(context.options, scalars=kept)
            candidate = self._try_elaborate(request, list(likely.claims_by_fact), options)
            if candidate and candidate.claims_by_fact.keys() == likely.claims_by_fact.keys():
                return candidate
        return None

    def _elaborate_customary(
        self, request: StepRequest, facts: list[Fact], likely: _Candidate
    ) -> _Candidate | None:
        """Elaborate the step with fonts merged and conventional symbols expanded, if it has any."""
        context = likely.context
        options = replace(context.options, use_conventions=context.record.has_conventional_symbol)
        is_undeclared = bool(find_undeclared_symbols(context.inference, likely.goal.terms))
        choices = [replace(options, merge_fonts=True)] * (
            is_undeclared and _has_two_fonts(context.usage, self._symbols)
        )
        for choice in (*choices, options):
            if choice != context.options and (candidate := self._try_elaborate(request, facts, choice)):
                return candidate
        return None

    def _interpret_with_premises(
        self, request: StepRequest, facts: list[Fact], base: _Candidate, general: _Candidate | None
    ) -> StepInterpretation | None:
        """Interpret the step with earlier equations, tentative facts, and the final forms of definitions."""
        premises = [*request.equations, *(fact for fact in request.facts if fact.tentative)]
        final_forms = [
            self._state.final_forms.get(definition) for definition in base.context.record.definitions
        ]
        if not premises and not any(final_forms):
            return None
        options = replace(base.context.options, use_conventions=True)
        with self._substitute_definitions(filter(None, final_forms)):
            candidate = self._try_elaborate(request, [*facts, *premises], options)
            if candidate is None or not candidate.claims_by_fact.keys() >= base.claims_by_fact.keys():
                return None
            try:
                interpretation = self._build_interpretation(request, candidate, general)
            except ElaborationError:
                return None
        return interpretation if interpretation.premises or candidate.goal != base.goal else None

    @contextmanager
    def _substitute_definitions(self, definitions: Iterable[Definition]) -> Iterator[None]:
        """Bind the names of `definitions` to them temporarily, without making other definitions stale."""
        symbols = self._symbols
        replacements = {item.name: item for item in definitions if item.name in symbols.entries}
        originals = {name: symbols.entries[name] for name in replacements}

        def bind_entries(entries: Mapping[Name, Entry]) -> None:
            for name, entry in entries.items():
                symbols.entries[name] = symbols.get_by_stem(name.stem)[name] = entry

        bind_entries(replacements)
        try:
            yield
        finally:
            bind_entries(originals)

    def _try_elaborate(self, request: StepRequest, facts: list[Fact], options: Options) -> _Candidate | None:
        try:
            return self._elaborate(request, facts, options)
        except ElaborationError, ShapeMismatchError:
            return None

    def _elaborate(self, request: StepRequest, facts: list[Fact], options: Options) -> _Candidate:
        """Elaborate the claim of `request` together with as many of `facts` as fit it."""
        claim, subject = request.claim, request.claim.subject
        assert isinstance(subject, tree.Relation)
        usage = self._symbols.close_usage(fact.usage for fact in (claim, *facts))
        _share_index_ranges(usage, facts)
        context = Context(RULES, self._symbols, usage, self._state.enclosing, options, request.size_hints)
        self._apply_dependencies(context)
        started: list[Fact] = []

        def elaborate_goal() -> list[Claim]:
            return [
                relations.elaborate_relation(
                    context, subject.operands[0], subject.signs[0], subject.operands[1]
                )
            ]

        def elaborate_all() -> _Candidate:
            started.clear()
            goals, conditions = relations.quantify_claims(
                context, claim.bindings, claim.conditions, elaborate_goal, False
            )
            relations.assume_positive_deviations(context, goals[0])
            claims_by_fact = {}
            for fact in facts:
                started.append(fact)
                was_inexact = context.record.is_inexact
                claims_by_fact[fact] = context.retry_with_unification(
                    lambda: relations.elaborate_fact(context, started[-1])
                )
                if fact in request.equations or fact.tentative:
                    context.record.is_inexact = was_inexact
            return _Candidate(goals[0], conditions, claims_by_fact, context)

        try:
            candidate = context.run_to_fixed_point(elaborate_all, lambda result: result.goal.terms)
            if collapsed := context.inference.find_collapsed_arrays():
                raise ShapeError(f"the shapes fit only if {collapsed[0]} is a scalar")
        except RecursionError:
            raise ElaborationError(
                "this is nested too deeply, or its symbols depend on each other", subject
            ) from None
        except (ElaborationError, ValueError) as error:
            if facts:
                kept = (
                    [fact for fact in facts if fact is not started[-1]]
                    if started
                    else facts[: len(facts) // 2]
                )
                return self._elaborate(request, kept, options)._replace(is_complete=False)
            if isinstance(error, ShapeError):
                raise self._make_mismatch_error(error, context) from error
            raise (
                error if isinstance(error, ElaborationError) else ElaborationError(str(error), subject)
            ) from None
        return candidate

    def _apply_dependencies(self, context: Context) -> None:
        """Make each undeclared symbol a function of the variables of derivatives that the text names."""
        usage = context.usage
        variables = usage.variables | usage.integrated
        for name, nodes in self._state.facts.dependencies.items() if variables else ():
            entry = self._symbols.entries.get(name)
            is_open = entry is None or (entry.origin is Origin.TEXT and not isinstance(entry, Definition))
            used = tuple(node for node in nodes if not variables.isdisjoint(iter_letters(node)))
            if used and is_open and name in usage.names - usage.called - variables:
                context.inference.dependencies[name] = used

    def _make_mismatch_error(self, error: ShapeError, context: Context) -> ShapeMismatchError:
        inference = context.inference
        may_be_reused = inference.described and not context.usage.arrays  # a letter may have a new meaning
        if inference.described and (
            "primes" in context.usage.features
            or any(name.primes for name in context.usage.names)
            or _has_compound_size(str(error))
        ):
            # x' may be another point, and the text may say elsewhere that p = p_0 + p_1.
            return ShapeMismatchError(str(error), is_stated=False, is_certain=False)
        is_certain = not (context.record.assumptions or may_be_reused) and self._are_shapes_stated(context)
        is_stated = (
            not may_be_reused and "?" not in str(error) and self._are_shapes_stated(context, recently=False)
        )
        return ShapeMismatchError(str(error), is_stated and "a scalar" not in str(error), is_certain)

    def _are_shapes_stated(self, context: Context, recently: bool = True) -> bool:
        """Return whether declarations or the text (if `recently`, since the last heading) give each shape."""
        if not self._symbols.stale_definitions.isdisjoint((*context.record.definitions, *context.expanding)):
            return False
        described = context.inference.described
        return all(
            name in described
            and described[name].shape
            and (not recently or name in self._symbols.recent_names)
            for symbol, name in context.inference.names.items()
            if symbol.kind is Kind.REAL
        )

    def _build_interpretation(
        self, request: StepRequest, candidate: _Candidate, general: _Candidate | None
    ) -> StepInterpretation:
        goal, context = candidate.goal, candidate.context
        local, premises = _split_hypotheses(request, candidate)
        claims = [goal, *(item.claim for item in local), *(premise.hypothesis.claim for premise in premises)]
        declared, is_complete = self._state.declarations.hypothesis_index.find_relevant(claims)
        stated = list({item.claim: item for item in (*declared, *local)}.values())
        hypotheses = safeguards.drop_conditional_independence(stated)
        row_claims = [claim for fact in request.follows for claim in candidate.claims_by_fact.get(fact, ())]
        constraints = [
            item.claim
            for item in hypotheses
            if not (request.is_stationary and item.claim in row_claims)
            if item.claim not in context.record.claims
        ]
        if message := safeguards.find_hidden_dependence(goal, constraints) or safeguards.find_random_size(
            context
        ):
            raise ElaborationError(message, request.claim.subject)
        premises = [
            item for item in premises if not safeguards.find_hidden_dependence(goal, [item.hypothesis.claim])
        ]

        terms = [*goal.terms, *(term for claim in row_claims for term in claim.terms)]
        inferred, type_defaults = describe_types(
            context.inference, terms, general.context.inference if general else None
        )
        defaults = tuple(dict.fromkeys([*context.record.assumptions, *type_defaults]))
        undeclared = _find_undeclared_names(context, terms)
        partly_described = [
            name for name in undeclared if normalize_letter(name) in self._state.partly_described
        ]
        free_names = {symbol.name for term in terms for symbol in term.free if symbol.kind is Kind.REAL}
        restricted = [name for name in self._state.unparsed_properties if name.template in free_names]
        definitions = [item for item in context.record.definitions if _uses_definition(terms, item.name)]
        is_refutable = (
            is_complete
            and candidate.is_complete
            and len(hypotheses) == len(stated)
            and not (request.is_cautious or context.record.is_inexact or defaults or restricted)
            and context.options.expand
            and not (
                context.options.observed or (context.usage.variables and any(x.noise for x in definitions))
            )
            and self._symbols.stale_definitions.isdisjoint(definitions)
        )
        if undeclared:
            is_refutable &= not (request.has_unparsed_text or partly_described) and self._are_shapes_stated(
                context
            )
            is_refutable &= _is_algebraic_identity(goal, context)
            inferred += [Assumption(f"{item.label} (line {item.line})") for item in local if item.line]
            inferred += [Assumption(item.text) for item in definitions if item.origin is Origin.TEXT]
        return StepInterpretation(
            goal,
            hypotheses,
            tuple(premises),
            tuple(definition.text for definition in definitions),
            tuple(dict.fromkeys([*context.record.inferred, *inferred])),
            defaults,
            tuple(sorted(map(str, undeclared))),
            is_refutable,
            tuple(sorted(set(map(str, (*partly_described, *restricted))))),
            context.record.is_inexact,
        )


def _has_compound_size(message: str) -> bool:
    """Return whether a shape in `message` has a size with a subscript or a sum of several names."""
    shapes = re.findall(r"[^`]*×[^`]*", message)
    return any(re.search(r"\w_|[a-zA-Z] \+ [a-zA-Z]", shape) for shape in shapes)


def _share_index_ranges(usage: Usage, facts: Iterable[Fact]) -> None:
    """Give both indices of a condition such as i != j the range that `usage` has for one of them."""
    for condition in (condition for fact in facts for condition in fact.conditions):
        indices = list(iter_letters(condition))
        if span := next(filter(None, map(usage.ranges.get, indices)), None):
            for index in indices:
                usage.ranges.setdefault(index, replace(span, variable=index.to_node(condition.token)))


def _split_hypotheses(request: StepRequest, candidate: _Candidate) -> tuple[list[Hypothesis], list[Premise]]:
    """Return the hypotheses of `candidate`, and the premises on which a proof would be conditional."""
    own_claims = (*candidate.conditions, *candidate.context.record.claims)
    hypotheses, premises = [Hypothesis(claim, "the step's own condition") for claim in own_claims], []
    for fact, claims in candidate.claims_by_fact.items():
        for claim in claims:
            if _is_trivial(claim):
                continue
            hypothesis = Hypothesis(claim, fact.text, fact.line)
            if fact not in request.equations and not fact.tentative:
                hypotheses.append(hypothesis)
            elif get_free_symbols(claim):
                premises.append(Premise(request.equations.get(fact), hypothesis, cited=True))
    return hypotheses, premises


def _uses_definition(terms: Iterable[Term], name: Name) -> bool:
    template = name.template
    return any(part.op is Op.NAMED and part.data == template for term in terms for part in term.walk())


def _find_undeclared_names(context: Context, terms: Iterable[Term]) -> set[Name]:
    """Return the undeclared names of `terms`, except indices and sizes that the text does not describe."""
    free = frozenset().union(*(term.free for term in terms))
    return {
        name
        for symbol, name in context.inference.names.items()
        if symbol in free and (symbol.kind is Kind.REAL or name in context.inference.described)
    }


def _is_algebraic_identity(goal: Claim, context: Context) -> bool:
    """Return whether `goal` has the same symbols on both sides, and no probability."""
    left, right = ({symbol for symbol in term.free if symbol.kind is Kind.REAL} for term in goal.terms)
    return left == right and "chance" not in context.usage.features


def _is_trivial(claim: Claim) -> bool:
    return isinstance(claim, Relation) and claim.sign == "=" and claim.left.unwrapped is claim.right.unwrapped


def _has_two_fonts(usage: Usage, symbols: SymbolTable) -> bool:
    fonts = ("", *MERGEABLE_FONTS)
    return any(
        other != name and (other.root in usage.names or other in usage.names or other in symbols.entries)
        for name in usage.names | usage.variables
        if name.font in fonts
        for other in (name._replace(font=font) for font in fonts)
    )
