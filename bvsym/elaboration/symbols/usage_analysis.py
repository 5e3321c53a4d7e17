"""A pass over syntax trees that records the syntactic role of each name."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from enum import Flag, auto

from bvsym.elaboration.symbols import names
from bvsym.elaboration.symbols.density_calls import (
    PROBABILITY_LETTERS,
    DensityCall,
    Support,
    get_value_node,
    get_variable_key,
    parse_density_call,
)
from bvsym.elaboration.symbols.ellipses import expand_ellipsis, find_sequence, list_rows
from bvsym.elaboration.symbols.names import (
    Identifier,
    Name,
    get_argument_bracket,
    is_letter,
    parse_identifier,
)
from bvsym.elaboration.symbols.usage import (
    PROBABILITY_OPERATORS,
    Usage,
    is_argument_list,
    is_divergence,
    is_event,
    is_event_letter,
    is_expectation_letter,
    is_index,
    is_transposed,
    is_variance_letter,
    list_averaged_identifiers,
)
from bvsym.syntax import tree
from bvsym.syntax.tree import Node

_ITERATE_LETTERS = ("x", "y", "z", "u", "v", "w", r"\theta", r"\beta")
_MATRIX_OPERATORS = frozenset({"trace", "det", "rank", "vec", "diag"})


class _Role(Flag):
    """The constraints that the enclosing expression puts on the visited node."""

    NONE = 0
    OPERAND = auto()
    MATRIX = auto()  # its capitals are arrays
    VECTOR = auto()  # so is the last factor of each term
    COEFFICIENT = auto()
    NUMBER = auto()


def analyze_usage(
    nodes: Iterable[Node], bound: Iterable[Name] = (), bindings: Iterable[tree.Binding] = ()
) -> Usage:
    """Return the usage of `nodes`, with the names in `bound` and the variables of `bindings` bound."""
    visitor = _UsageVisitor(bound)
    for binding in bindings:
        visitor.bind_variable(binding, is_index(binding))
    for node in nodes:
        visitor.visit(node, _Role.NONE)
    usage = visitor.usage
    for letter, bases in visitor.bases_by_superscript.items():
        if Name(letter) not in usage.names and Name(letter) not in usage.free_indices:
            for base in bases:
                visitor.visit(base, _Role.MATRIX | _Role.VECTOR)
    if "chance" not in usage.features:
        usage.antiderivative_variables = visitor.unlimited_variables & visitor.free_names
    return usage


class _UsageVisitor:
    def __init__(self, bound: Iterable[Name]) -> None:
        self.usage = Usage()
        self.bound: dict[Name, tree.Binding | None] = dict.fromkeys(bound)
        self.bases_by_superscript: dict[str, list[Node]] = {"T": [], "t": []}
        self.free_names: set[Name] = set()
        self.unlimited_variables: set[Name] = set()  # of integrals with no limits
        self.density_calls: list[DensityCall] = []  # in order of appearance

    def bind_variable(self, binding: tree.Binding, is_integer: bool = True) -> None:
        for limit in (binding.start, binding.stop):
            if limit:
                self.visit(limit, _Role.NUMBER)
        if binding.stop and is_integer:
            self._record_sizes(binding.stop)
        if isinstance(binding.variable, tree.Bracket):
            components = filter(None, map(parse_identifier, binding.variable.items))
            self.bound.update(dict.fromkeys(component.literal for component in components))
        if identifier := parse_identifier(binding.variable):
            stop = parse_identifier(binding.stop) if is_integer and binding.stop else None
            is_standard_range = (
                stop and stop.root not in self.bound and isinstance(binding.start, tree.Number)
            )
            self.bound[identifier.literal] = binding if is_standard_range else None
            if is_standard_range:
                self.usage.ranges[identifier.literal] = binding
            if binding.domain and parse_identifier(binding.domain) and not is_index(binding):
                self.usage.domains.setdefault(identifier.literal, binding.domain)
            elif binding.domain and (domain := parse_identifier(binding.domain)):
                self.usage.domains.setdefault(domain.literal, binding.domain)

    def _record_sizes(self, limit: Node) -> None:
        sizes = {self._record_scripts(identifier) for identifier in names.iter_identifiers(limit)}
        self.usage.sizes.update(sizes - self.bound.keys() - {Name(r"\infty")})

    def visit(self, node: Node, role: _Role) -> None:
        if identifier := parse_identifier(node):
            self._visit_identifier(identifier, role)
            return
        if isinstance(node, tree.Sum | tree.Product | tree.Binary):
            with suppress(ValueError):
                node = expand_ellipsis(node) or node
        match node:
            case tree.Number(font=font):
                self.usage.features.update(["matrix"] if font else [])
            case tree.Sum(terms=terms):
                if (
                    len(terms) == 2
                    and names.is_number(terms[0][1], "1")
                    and terms[1][0] == "-"
                    and is_letter(terms[1][1], r"\pi")
                ):
                    self.usage.features.add("variable pi")
                for _, term in terms:
                    self.visit(term, role | _Role.OPERAND)
            case tree.Product(factors=factors):
                self._visit_product(factors, role)
            case tree.Binary(operator=r"\cdot" | r"\times", left=left, right=right):
                self.visit(left, role & ~_Role.VECTOR | _Role.COEFFICIENT | _Role.OPERAND)
                self.visit(right, role | _Role.OPERAND)
            case (
                tree.Quotient(numerator=numerator, denominator=denominator)
                | tree.Binary(operator="/", left=numerator, right=denominator)
            ):
                if (
                    is_letter(denominator, r"\pi")
                    and isinstance(numerator, tree.Number)
                    and numerator.text != "1"
                ):
                    self.usage.features.add("constant pi")
                self.visit(numerator, role | _Role.OPERAND)
                self.visit(denominator, _Role.NUMBER | _Role.OPERAND)
            case tree.Root(radicand=tree.Symbol(name=r"\pi")):
                self.usage.features.add("constant pi")
            case tree.Scripted():
                self._visit_scripted(node, role)
            case tree.Bracket(kind="<>", items=(_,)):
                self._visit_application("expectation", node, node, role)
            case tree.Bracket(kind=kind):
                if kind == "[]" and len(node.items) > 1:
                    self.usage.features.add("row")
                inner = _Role.MATRIX | _Role.VECTOR if kind in ("norm", "<>") else role
                self._visit_items(node.items, _Role.NONE if kind == "||" else inner)
                self._visit_conditions(node)
            case tree.Apply():
                self._visit_application(node.operator, node.head, node.operand, role)
            case tree.Reduction() | tree.Integral():
                self._visit_binder(node, role)
            case tree.Relation(signs=(r"\sim", *_), operands=(left, distribution, *_)):
                self._visit_distribution(left, distribution)
            case _:
                self._visit_generic(node)

    def _visit_generic(self, node: Node) -> None:
        if isinstance(node, tree.Listing):
            self._visit_items(node.items, _Role.NONE)
            return
        if isinstance(node, tree.Matrix):
            self.usage.features.add("matrix")
            self._visit_items(node.rows[0] if len(node.rows) == 1 else list_rows(node), _Role.NONE)
            return
        if isinstance(node, tree.Derivative):
            self.usage.variables.update(x.literal for part in node.variables if (x := parse_identifier(part)))
        elif isinstance(node, tree.Relation):
            self._visit_relation(node)
        for child in names.iter_children(node):
            self.visit(child, _Role.NONE)

    def _visit_relation(self, node: tree.Relation) -> None:
        if r"\perp" in node.signs:
            self.usage.features.update(("chance", "independence"))
            self.usage.randoms.update(x.root for part in node.operands for x in _list_identifiers(part))
        elif {r"\preceq", r"\succeq", r"\prec", r"\succ"} & {*node.signs}:
            for operand in node.operands:
                self.visit(operand, _Role.MATRIX)
        elif any(is_letter(operand, r"\pi") for operand in node.operands):
            is_member = node.signs == (r"\in",) or (
                len(node.signs) == 2 and names.is_number(node.operands[-1], "1")
            )
            has_probability = any(
                getattr(operand, "operator", "") == "probability" for operand in node.operands
            )
            self.usage.features.update(["variable pi"] if is_member or has_probability else [])

    def _visit_items(self, items: Sequence[Node], role: _Role) -> None:
        """Visit a list. Of x_1, ..., x_n, this records the family and the range of its index."""
        if any(map(names.is_ellipsis, items)):
            with suppress(ValueError):
                pattern, outer = find_sequence(items), dict(self.bound)
                self.bind_variable(pattern.binding)
                self.visit(pattern.general_item, _Role.NONE)
                self.bound = outer
        for item in items:
            self.visit(item, role)

    def _visit_distribution(self, left: Node, distribution: Node) -> None:
        self.usage.features.add("chance")
        for part in (left, *(left.given if isinstance(left, tree.Bracket) else ())):
            self.usage.randoms.update(identifier.root for identifier in _list_identifiers(part))
        self.visit(left, _Role.NONE)
        if subject := parse_identifier(left):
            self.usage.distributions[self._record_scripts(subject)] = distribution
        if bracket := get_argument_bracket(
            distribution.factors[-1] if isinstance(distribution, tree.Product) else distribution
        ):
            self.usage.parameters.update(names.iter_letters(bracket))
            if is_letter(bracket.items[-1], r"\pi") and not is_letter(bracket.items[0], "0"):
                self.usage.features.add("variable pi")
            self.visit(bracket, _Role.NONE)

    def _visit_conditions(self, bracket: tree.Bracket) -> None:
        self._visit_items(bracket.given, _Role.NONE)

    def _record_scripts(self, identifier: Identifier) -> Name:
        name = identifier.literal
        for slot, items in (
            ("sub", names.split_indices(identifier.sub) if identifier.sub else ()),
            ("sup", identifier.superscript_indices),
        ):
            letters = [letter for item in items for letter in names.iter_letters(item)]
            self.usage.scripts.update(letters)
            indices = [
                x for x in letters if x in self.bound or (x.letter in names.INDEX_LETTERS and not x.font)
            ]
            if indices:
                pattern = names.format_slots(items)
                name = name._replace(sub=pattern) if slot == "sub" else name._replace(sup=f"({pattern})")
                self.usage.free_indices.update(letter for letter in indices if letter not in self.bound)
                self.usage.member_indices[name] = tuple(indices)
                if len(items) == 1 and (binding := self.bound.get(indices[0])):
                    self.usage.ranges[name] = binding
        return name

    def _visit_identifier(self, identifier: Identifier, role: _Role) -> Name:
        identifier = self._convert_iterate(identifier, role)
        usage, name, operation = self.usage, self._record_scripts(identifier), identifier.operation
        usage.names.add(name)
        if name not in self.bound:
            self.free_names.add(name)
        if name.letter == "I":
            usage.features.add("matrix")
        if role & _Role.OPERAND or operation:
            usage.operands.add(name)
        if (
            isinstance(operation, tree.Symbol)
            and operation.name in self.bases_by_superscript
            and not operation.font
            and Name(operation.name) not in self.bound
        ):
            if name != Name("e") or operation.name == "T":
                self.bases_by_superscript[operation.name].append(identifier.node)
        elif is_letter(operation, "T", "t", r"\top") and names.format_label(operation) not in {
            x.letter for x in self.bound
        }:
            usage.arrays.add(name)
        elif operation:
            inverted = isinstance(operation, tree.Sum) and name.is_capital
            (usage.inverted if inverted else usage.scalars if not name.is_capital else usage.operands).add(
                name
            )
            if name.is_capital and role & _Role.MATRIX:
                usage.arrays.add(name)
            self._visit_exponent(operation)
        elif role & (_Role.MATRIX if name.is_capital else _Role.VECTOR) and not name.is_word:
            usage.arrays.add(name)
        elif role & _Role.NUMBER:
            usage.numbers.add(name)
        elif role & _Role.COEFFICIENT and not name.is_capital and not identifier.primes:
            usage.scalars.add(name)
        return name

    def _convert_iterate(self, identifier: Identifier, role: _Role) -> Identifier:
        """Return x^{k+1} as x^{(k+1)} where it must be a vector, of which there are no powers."""
        operation, root = identifier.operation, identifier.root
        if operation is None or identifier.label or root.is_capital or not names.is_counter(operation):
            return identifier
        may_be_transpose = is_letter(operation, "t") and Name("t") not in self.bound
        if root not in self.usage.iterates and (
            may_be_transpose or not role & _Role.VECTOR or root.letter not in _ITERATE_LETTERS
        ):
            return identifier
        self.usage.iterates.add(root)
        self.usage.free_indices.update(set(names.iter_letters(operation)) - self.bound.keys())
        self.usage.arrays.add(identifier.literal._replace(sup="(#)"))
        return replace(identifier, label=tree.Bracket(operation.token, "()", (operation,)), operation=None)

    def _visit_exponent(self, node: Node) -> None:
        self.usage.features.add("power")
        if not (isinstance(node, tree.Sum) and is_letter(node.terms[0][1], "T", r"\top")):
            self.visit(node, _Role.NUMBER)

    def _visit_scripted(self, node: tree.Scripted, role: _Role) -> None:
        if isinstance(node.base, tree.Number) and node.sub:
            self.usage.features.add("matrix")
        if (
            isinstance(node.sup, tree.Symbol)
            and node.sup.name in self.bases_by_superscript
            and not node.sup.font
        ):
            self.bases_by_superscript[node.sup.name].append(node.base)
            self.visit(node.base, _Role.NONE)
        elif is_transposed(node):
            self.visit(node.base, _Role.MATRIX | _Role.VECTOR)
            self.usage.features.update(["primes"] if node.primes else [])
        else:
            self.visit(node.base, role & ~_Role.VECTOR & ~_Role.COEFFICIENT)
            if node.sup:
                self._visit_exponent(node.sup)
        if node.sub:
            self._record_scripts(Identifier(tree.Symbol(node.token, ""), node.sub))

    def _visit_product(self, factors: tuple[Node, ...], role: _Role) -> None:
        # A product of arrays may be a number, so only its plain factors are known to be numbers.
        if role & _Role.NUMBER and any(map(is_transposed, factors)):
            role &= ~_Role.NUMBER
        if (
            names.is_number(factors[0], "2")
            and is_letter(factors[1], r"\pi")
            and (role & _Role.NUMBER or len(factors) == 2 or not get_argument_bracket(factors[2]))
        ):
            self.usage.features.add("constant pi")
        position = 0
        while position < len(factors):
            factor, identifier = factors[position], parse_identifier(factors[position])
            next_factor = factors[position + 1] if position + 1 < len(factors) else None
            bracket = get_argument_bracket(next_factor) if identifier else None
            operator = _classify_call(identifier, bracket) if identifier and bracket else ""
            position += 2 if operator else 1
            factor_role, rest = role, factors[position : position + 2]
            if rest:
                factor_role &= ~_Role.VECTOR & ~_Role.COEFFICIENT
                factor_role |= _Role.NONE if any(map(is_transposed, rest)) else _Role.COEFFICIENT
            if identifier and bracket and next_factor and operator:
                factor_role = _Role.MATRIX | _Role.VECTOR if is_transposed(next_factor) else factor_role
                self._visit_call(operator, factor, identifier, bracket, factor_role)
            else:
                self.visit(factor, factor_role & ~_Role.OPERAND if bracket else factor_role | _Role.OPERAND)
                if (
                    identifier
                    and next_factor
                    and is_expectation_letter(identifier)
                    and not identifier.operation
                ):
                    self.usage.features.add("chance")
                if identifier and identifier.primes and next_factor:
                    self._visit_primed(identifier, factors[position:])
            if is_transposed(factor) or (identifier and identifier.root.is_capital):
                role &= ~_Role.COEFFICIENT  # what follows an array may be a vector

    def _visit_call(
        self, operator: str, head: Node, identifier: Identifier, bracket: tree.Bracket, role: _Role
    ) -> None:
        self._record_density(identifier, bracket)
        if operator == "expectation":
            self.usage.features.add("letter E")
        else:
            self.usage.called.add(self._visit_identifier(identifier, role & ~_Role.OPERAND))
        if operator == "function":
            self.visit(bracket, _Role.VECTOR if identifier.symbol.name.lower() == "softmax" else _Role.NONE)
        else:
            self._visit_application(operator, head, bracket, role)

    def _record_density(self, identifier: Identifier, bracket: tree.Bracket) -> None:
        if call := parse_density_call(identifier, bracket):
            self.usage.density_calls[call] = None
            self.density_calls.append(call)
        letter = identifier.symbol.name
        variables = [parse_identifier(item) for item in (*bracket.items, *bracket.given[:1])]
        has_variables = len(variables) > 1 and all(x and x.root.is_capital for x in variables)
        if is_divergence(identifier, bracket) or (
            has_variables and (letter in ("H", "h") or (letter, bracket.divider) == ("I", ";"))
        ):
            self.usage.features.add("information")

    def _visit_primed(self, identifier: Identifier, rest: tuple[Node, ...]) -> None:
        name = self._record_scripts(identifier)._replace(primes=0)
        self.usage.primed.add(name)
        if any((other := parse_identifier(part)) and self._record_scripts(other) == name for part in rest):
            self.usage.features.add("primes")

    def _visit_application(self, operator: str, head: Node, operand: tree.Bracket, role: _Role) -> None:
        if operator == "probability" and isinstance(head, tree.Symbol) and head.name != "p":
            self._record_density(Identifier(tree.Symbol(head.token, "P")), operand)
        elif operator in ("sin", "cos", "tan") and Name(r"\pi") in names.iter_letters(operand):
            self.usage.features.add("constant pi")
        elif operator == "log":
            self._visit_logarithm(head, operand)
        elif operator == "expectation" and _has_power(operand.items[0]):
            self.usage.features.add(f"power inside {operand.kind}")
        if operator in PROBABILITY_OPERATORS:
            self.usage.features.update(
                ["chance"] if isinstance(head, tree.Scripted) else ["chance", "plain moment"]
            )
            if operator == "expectation" and operand.kind == "()" and _is_power_of_sum(operand.items[0]):
                self.usage.features.add("delimited expectation")
            for item in operand.given:
                if isinstance(item, tree.Relation) and item.signs == ("=",) and len(operand.given) == 1:
                    self.usage.value_conditions[get_variable_key(item)] = item
            for item in (*operand.items, *operand.given):
                if (
                    isinstance(item, tree.Relation)
                    and (value := parse_identifier(item.operands[-1]))
                    and not value.root.is_capital
                ):
                    self.usage.parameters.add(value.root)  # the y of P(Y = y)
                elif isinstance(item, tree.Relation) and isinstance(
                    item.operands[-1], tree.Quotient | tree.Binary | tree.Product
                ):
                    self.usage.parameters.update(
                        {Name(r"\epsilon")} & set(names.iter_letters(item.operands[-1]))
                    )
                subject = names.strip_brackets(item.operands[0] if isinstance(item, tree.Relation) else item)
                subject = (
                    subject.factors[0]
                    if _is_estimator_call(subject) and isinstance(subject, tree.Product)
                    else subject
                )
                if (identifier := parse_identifier(subject)) and not (
                    identifier.operation and identifier.literal == Name("e")
                ):
                    self.usage.randoms.add(identifier.root)
            if operator == "probability" and not any(isinstance(x, tree.Relation) for x in operand.items):
                letters = (
                    letter for item in (*operand.items, *operand.given) for letter in names.iter_letters(item)
                )
                limits = [
                    item.stop for part in operand.items for item in getattr(part, "bindings", ()) if item.stop
                ]
                counts = {letter for limit in limits for letter in names.iter_letters(limit)}
                capitals = [letter for letter in letters if letter.is_capital and letter not in counts]
                self.usage.events.update(filter(is_event_letter, capitals))
                self.usage.randoms.update(capitals)
            if isinstance(head, tree.Scripted) and head.sub:
                self.usage.averaged.update(
                    identifier.literal for identifier in list_averaged_identifiers(head.sub)
                )
                for item in names.get_items(head.sub):
                    if isinstance(item, tree.Relation):
                        stated = dict(self.usage.distributions)
                        self.visit(item, _Role.NONE)
                        self.usage.distributions = stated  # that of a subscript holds under its operator only
        inner = role & ~_Role.OPERAND if operator == "expectation" else _Role.NONE
        if operator in _MATRIX_OPERATORS:
            inner = _Role.MATRIX | (_Role.VECTOR if operator == "diag" else _Role.NONE)
        elif operator not in PROBABILITY_OPERATORS and operator != "indicator":
            inner = _Role.NUMBER
        self._visit_items(operand.items, inner)
        self._visit_conditions(operand)

    def _visit_logarithm(self, head: Node, operand: tree.Bracket) -> None:
        if isinstance(head, tree.Scripted) and head.sub:
            self.usage.log_bases[head.sub] = None
        argument = operand.items[0]
        argument = argument.numerator if isinstance(argument, tree.Quotient) else argument
        if isinstance(argument, tree.Product) and is_letter(
            getattr(argument.factors[0], "base", argument.factors[0]), "p", "q", "f"
        ):
            self.usage.features.update(["information"] if get_argument_bracket(argument.factors[1]) else [])

    def _visit_binder(self, node: tree.Reduction | tree.Integral, role: _Role) -> None:
        outer, first_call = dict(self.bound), len(self.density_calls)
        if isinstance(node, tree.Integral):
            self.bind_variable(node.binding, is_integer=False)
            self.usage.integrated.update(names.iter_letters(node.binding.variable))
        else:
            is_integer = node.operator in ("sum", "prod", "bigcup", "bigcap")
            for binding in node.bindings:
                self.bind_variable(binding, is_integer)
            # Of the letters in "j != i", a sum binds the first, and others only if its body has them.
            letters = [x for part in node.conditions for x in names.iter_letters(part) if x not in self.bound]
            body_letters = set(names.iter_letters(node.body)) if letters else set()
            for position, letter in enumerate(letters):
                if not node.bindings and (not position or letter in body_letters):
                    self.bound[letter] = None
                elif letter.letter in names.INDEX_LETTERS and letter not in self.bound:
                    self.usage.free_indices.add(letter)
            if node.stop and is_integer:
                self._record_sizes(node.stop)
            if is_integer and not node.bindings and not node.conditions:
                self.usage.features.add("bare sum")
                self.bound.update({x: None for x in map(Name, names.INDEX_LETTERS) if x not in self.bound})
            role = role if is_integer else _Role.NONE
        self.visit(node.body, role)
        self.bound = outer
        self._record_supports(node, self.density_calls[first_call:], role)

    def _record_supports(
        self, node: tree.Reduction | tree.Integral, calls: list[DensityCall], role: _Role
    ) -> None:
        """Record the bindings of `node` that run over all values of a variable of one of `calls`."""
        is_continuous = isinstance(node, tree.Integral)
        bindings: tuple[tree.Binding, ...]
        if isinstance(node, tree.Integral):
            bindings = () if node.measure else (node.binding,)
            self.usage.integrands.update(dict.fromkeys(call for call in calls if call.node == node.body))
        else:
            bindings = node.bindings if node.operator == "sum" and not node.conditions else ()
        for binding in bindings:
            keys = [
                key
                for call in calls
                for key, item in zip(
                    call.variables + call.conditions, call.bracket.items + call.bracket.given, strict=False
                )
                if get_value_node(item) == binding.variable
                and (key in call.variables or call.letter in PROBABILITY_LETTERS)
            ]
            is_unbounded = is_letter(binding.stop, r"\infty") and not set(
                names.iter_letters(binding.start or binding.variable)
            ) - {Name(r"\infty")}
            is_subset = is_letter(binding.domain, "A", "B", "E") and not is_letter(
                binding.variable, "a", "b", "e"
            )
            if (
                keys
                and not is_subset
                and (
                    is_unbounded
                    or not (
                        binding.stop or isinstance(binding.domain, tree.Bracket | tree.Relation | tree.Binary)
                    )
                )
            ):
                self.usage.supports.setdefault(keys[0], Support(binding, is_continuous))
            is_probability = any(
                call.letter in PROBABILITY_LETTERS or call.has_variable_subscript for call in calls
            )
            if is_continuous and not (
                binding.stop or binding.domain or is_probability or role & _Role.NUMBER
            ):
                self.unlimited_variables.update(names.iter_letters(binding.variable))


def _classify_call(identifier: Identifier, bracket: tree.Bracket) -> str:
    """Return the probability operator that `identifier` denotes before `bracket`, "function", or "" for a
    factor.
    """
    letter = identifier.root.letter
    if is_expectation_letter(identifier):
        return "expectation"
    if is_variance_letter(identifier, bracket) or letter in ("SD", "sd"):
        return "variance"
    if (letter == "P" and is_argument_list(bracket)) or (letter in ("P", "p") and is_event(bracket)):
        return "probability"
    return "function" if identifier.root.is_word or is_argument_list(bracket) else ""


def _is_estimator_call(node: Node) -> bool:
    r"""Return whether `node` is a call of an accented name, such as \hat f(x)."""
    if (
        not isinstance(node, tree.Product)
        or len(node.factors) != 2
        or not get_argument_bracket(node.factors[1])
    ):
        return False
    identifier = parse_identifier(node.factors[0])
    return bool(identifier and identifier.symbol.accents)


def _list_identifiers(node: Node) -> list[Identifier]:
    items = node.items if isinstance(node, tree.Listing | tree.Bracket) else (node,)
    return [
        identifier for item in items if (identifier := parse_identifier(item)) and not names.is_ellipsis(item)
    ]


def _is_power_of_sum(node: Node) -> bool:
    return (
        isinstance(node, tree.Scripted)
        and node.sup is not None
        and isinstance(names.strip_brackets(node.base), tree.Sum)
    )


def _has_power(node: Node) -> bool:
    parts = node.factors if isinstance(node, tree.Product) else (node,)
    return len(parts) > 1 or any(isinstance(part, tree.Scripted) and part.sup for part in parts)
