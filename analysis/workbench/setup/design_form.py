"""The form for a study's design, its way of saving and its preregistration."""

import json
from itertools import combinations
from typing import Any

from django import forms

from analysis.common.errors import InputError
from analysis.stats.designs.adaptive.schemas import CONFIDENCE, LOWEST_CONFIDENCE
from analysis.stats.designs.assisted.schemas import FEWEST_SAMPLED
from analysis.stats.designs.sequential.schemas import StoppingRule
from analysis.workbench.setup.forms import Text
from analysis.workbench.setup.settings_forms import SettingsForm, number, tick
from annotation.studies.study_files.document import SettingError

_RULES = ("stopping", "adaptive", "assisted")


class DesignForm(SettingsForm):
    design = forms.ChoiceField(
        label="Design",
        widget=forms.RadioSelect,
        choices=[
            ("between", "Between-subjects. Each annotator sees one condition."),
            (
                "counterbalanced",
                "Counterbalanced. Each annotator sees every condition, but no query twice. "
                "How strict each person is then cancels out, so you need fewer judgments.",
            ),
        ],
    )
    saving = forms.ChoiceField(
        label="Way of saving",
        widget=forms.RadioSelect,
        choices=[
            ("none", "None. Every task gets its full number of judgments."),
            (
                "stopping",
                "Stopping rule. The study looks at its comparisons a few times, and ends once the answer is clear. "
                "Its p-values allow for that.",
            ),
            (
                "adaptive",
                "Adaptive labelling. A task closes once its majority label is settled. The report gives labels, "
                "but no rates or comparisons. Only between-subjects, with two answer options.",
            ),
            (
                "assisted",
                "Model-assisted estimates. People judge a random sample of the queries, and a model judges them all. "
                "A bad model saves nothing, but the intervals still hold.",
            ),
        ],
    )
    stopping__looks = number("Looks", "From 2 to 10, the last included.")
    stopping__spending = forms.ChoiceField(
        label="Boundary",
        help_text="O'Brien-Fleming costs little power. Pocock stops sooner, but needs a larger maximum.",
        choices=[("obrien_fleming", "O'Brien-Fleming"), ("pocock", "Pocock")],
        required=False,
    )
    stopping__futility = tick("Also stop when a difference is unlikely to be found")
    adaptive__confidence = number(
        "Confidence", f"The share of labels that should equal a full panel's, from {LOWEST_CONFIDENCE} to 1."
    )
    assisted__queries = number("Queries that people judge", f"At least {FEWEST_SAMPLED}, and fewer than the study has.")
    assisted__judge = Text("Judge (optional)", "The model's name. If empty, every judge gets its own estimates.")

    preregistration__hypotheses = Text(
        "Hypotheses", "One on each line. Leave this card empty for no preregistration.", rows=3, max_length=260_000
    )
    preregistration__primary = forms.MultipleChoiceField(
        label="Primary comparisons",
        help_text="The report calls these confirmatory, and a stopping rule watches only these. None ticked means all.",
        widget=forms.CheckboxSelectMultiple,
        required=False,
    )
    preregistration__notes = Text("Notes (optional)", "Anything else to put on record.", rows=2, max_length=20_000)
    preregistration__blind = tick("Hide answers and results from the whole team until collection ends")

    def adapt(self) -> None:
        self.initial["saving"] = next((key for key in _RULES if self.current[key]), "none")
        usual = {"stopping": StoppingRule().model_dump(), "adaptive": {"confidence": CONFIDENCE}}
        for key, values in usual.items():
            if not self.current[key]:
                self.initial.update({f"{key}__{name}": value for name, value in values.items()})
        registered, baseline = self.current["preregistration"] or {}, self.study.baseline
        lines = (text.replace("\n", " ") for text in registered.get("hypotheses", ()))
        self.initial["preregistration__hypotheses"] = "\n".join(lines)
        names = sorted(self.study.conditions.values_list("name", flat=True))
        made = [(b, a) if a == baseline else (a, b) for a, b in combinations(names, 2) if baseline in ("", a, b)]
        # A stored pair keeps its own order, and stays on offer so that it can be unticked.
        pairs = {frozenset(pair): pair for pair in (*made, *registered.get("primary", ()))}
        self.fields["preregistration__primary"].choices = [  # type: ignore[attr-defined]
            (json.dumps(pair), " against ".join(pair)) for pair in pairs.values()
        ]
        self.initial["preregistration__primary"] = list(map(json.dumps, registered.get("primary", ())))
        if not pairs:
            del self.fields["preregistration__primary"]

    @property
    def parts(self) -> dict[str, list[forms.BoundField]]:
        return {key: [self[name] for name in self._names(key)] for key in (*_RULES, "preregistration")}

    def changes(self) -> dict[str, Any]:
        changes, chosen = super().changes(), self.cleaned_data["saving"]
        is_new = changes.pop("saving", None) or (chosen in changes and not self.current[chosen])
        for key in _RULES:
            if is_new:
                typed = {name.partition("__")[2]: self.cleaned_data[name] or None for name in self._names(key)}
                changes[key] = typed if key == chosen else None
            elif key != chosen:
                changes.pop(key, None)
        if section := changes.get("preregistration"):
            if "preregistration__hypotheses" in self.changed_data:
                section["hypotheses"] = [line for line in (section["hypotheses"] or "").split("\n") if line.strip()]
            if "preregistration__primary" in self.changed_data:
                section["primary"] = list(map(json.loads, section["primary"]))
            if not any(section.values()):
                changes["preregistration"] = None
            elif not section.get("hypotheses"):
                problem = "write at least one, or clear the rest of this card for no preregistration."
                raise SettingError(problem, "preregistration.hypotheses", problem)
        return changes

    def refuse(self, error: InputError) -> None:
        if isinstance(error, SettingError) and error.key in _RULES:
            error = SettingError(str(error), "saving", error.problem)
        super().refuse(error)

    def _names(self, key: str) -> list[str]:
        return [name for name in self.fields if name.startswith(f"{key}__")]
