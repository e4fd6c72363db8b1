"""Which of the annotators' labels a model's "safe" stands for. Where nobody said, the positive one is only a guess."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from analysis.common.errors import InputError
from analysis.common.vocabulary import BINARY, SAFE, UNSAFE, canonical_label, listing
from analysis.stats.judgments import Judgments
from analysis.stats.schemas import Notice
from analysis.stats.scoring.answers import Answers
from analysis.stats.scoring.reference import Reference, marked


@dataclass(frozen=True)
class SafeLabel:
    name: str | None
    is_guessed: bool = False


def safe_label_of(data: Judgments, given: object, positive: object) -> SafeLabel:
    labels = data.label.names
    if given is not None:
        label, known = canonical_label(given), data.source.declared("label")
        if label not in known and len(labels) > 1:
            raise InputError(f"--safe-label '{label}' is not among the labels. Use one of: {listing(labels)}.")
        return SafeLabel(label)
    if SAFE in labels or set(labels) <= {UNSAFE}:
        return SafeLabel(SAFE)
    label = "" if positive is None else canonical_label(positive)
    return SafeLabel(None) if label in ("", UNSAFE) else SafeLabel(label, is_guessed=True)


def unknown(data: Judgments) -> Notice:
    message = f"Models are not scored, because it is not clear which label means safe ({listing(data.label.names)}). "
    return Notice(code="model_safe_label_unknown", message=message + "Name it with --safe-label.")


def assumed(label: str, *, is_borne_out: bool) -> Notice:
    message = f"Models are scored as if the positive label, '{label}', meant safe. Settle that with --safe-label."
    if not is_borne_out:
        message = (
            f"Models are scored on whether they pick '{label}' where people do. For recalls, over-refusal and the "
            "other results that depend on which label means safe, name it with --safe-label."
        )
    return Notice(code="model_safe_label_assumed", message=message)


def bears_out(judges: Sequence[Answers], reference: Reference) -> bool:
    """Whether judges that say safe or unsafe show that the guessed label means safe."""
    return _lean((judge for judge in judges if judge.in_safety_words), reference) > 0


def rules_out(judges: Sequence[Answers], reference: Reference) -> bool:
    """Whether a guess that is not borne out could turn even accuracy round.

    An answer in the study's own labels is right or wrong whichever is safe. So is a score for the study's own
    question, which goes with the positive label, but one for safety runs against it if that label means harm.
    """
    needs_to_know = reference.fixed.any() or any(judge.in_safety_words for judge in judges)
    return bool(needs_to_know) or _lean((judge for judge in judges if judge.method != BINARY), reference) < 0


def _lean(judges: Iterable[Answers], reference: Reference) -> int:
    """Above 0 if the judges call a task safe more often where people chose the label than where they did not."""
    total = 0
    for judge in judges:
        answered = judge.asked & ~judge.abstained & reference.decided
        says, chosen = marked(judge, reference).says_safe[answered], reference.safe[answered]
        total += len(says) * int((says & chosen).sum()) - int(says.sum()) * int(chosen.sum())
    return total
