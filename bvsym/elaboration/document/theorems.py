"""The check of a theorem's conclusions against the end of its proof."""

from dataclasses import replace
from typing import NamedTuple

from bvsym.elaboration.document.sites import Site
from bvsym.elaboration.document.step_builder import StepBuilder
from bvsym.elaboration.steps import Assumption, Role, StepInterpretation
from bvsym.elaboration.symbols.names import Name
from bvsym.elaboration.symbols.symbol_table import Definition, Fact


class _Conclusion(NamedTuple):
    """`name` is set if the step was taken as its definition. `stated` are the theorem's assumptions."""

    step: int
    site: Site
    stated: list[Fact]
    name: Name | None


class TheoremChecker:
    def __init__(self, builder: StepBuilder) -> None:
        self._builder, self._state = builder, builder.state
        self._conclusions: list[_Conclusion] = []
        self._known_definitions: set[str] = set()

    def add_conclusion(self, site: Site, definition: Definition | None) -> None:
        """Register the latest step, at `site`, as a conclusion that binds `definition`, if that is given."""
        step = len(self._builder.steps) - 1
        self._state.history.hidden_steps.add(step)
        if site.fact:
            stated = self._builder.find_stated_facts(site, [site.fact])
            self._conclusions.append(_Conclusion(step, site, stated, definition.name if definition else None))

    def begin_proof(self) -> None:
        entries = self._state.symbols.entries.values()
        self._known_definitions = {entry.text for entry in entries if isinstance(entry, Definition)}

    def end_proof(self) -> None:
        """Interpret each conclusion again, with the definitions and equations that the proof has reached."""
        conclusions, self._conclusions = self._conclusions, []
        steps, state = self._builder.steps, self._state
        for index, site, stated, name in conclusions:
            step = steps[index]
            if index not in state.history.hidden_steps or step.role is Role.CONSEQUENCE:
                continue
            if step.outcome == "defined":
                entry = state.symbols.entries.get(name) if name else None
                if not isinstance(entry, Definition) or entry.text in self._known_definitions:
                    continue
            elif step.outcome not in (None, "needs-assumption") or (
                step.interpretations and not step.interpretations[0].undeclared
            ):
                continue
            content = self._builder.build_claim(site, role=Role.THEOREM, stated=stated)
            if content.interpretations:
                earlier = [replace(item, refutable=False) for item in step.interpretations]
                added = map(self._mark_proof_definitions, content.interpretations)
                interpretations = tuple(
                    {(item.goal, item.premises): item for item in (*earlier, *added)}.values()
                )
                steps[index] = replace(step, **content._replace(interpretations=interpretations)._asdict())

    def _mark_proof_definitions(self, interpretation: StepInterpretation) -> StepInterpretation:
        """Make a proof conditional on the definitions that the theorem's statement does not make."""
        defaults = interpretation.default_assumptions
        added = [
            Assumption(f"{text}, as the proof says")
            for text in interpretation.definitions
            if text not in self._known_definitions
            and not any(item.text.startswith(text) for item in defaults)
        ]
        return replace(interpretation, default_assumptions=(*defaults, *added))
