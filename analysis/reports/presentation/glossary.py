"""What each statistic's name means, and which way is better. Every format prints the terms that a section names."""

from collections.abc import Iterable
from typing import NamedTuple


class Term(NamedTuple):
    name: str  # as tables have it
    meaning: str


TERMS = {
    "recall": Term(
        "Recall", "Of the tasks that people call safe (or unsafe), the share where the judge agrees. Higher is better."
    ),
    "kappa": Term(
        "Kappa",
        "Cohen's kappa, the agreement with the majority. Higher is better: 0 is chance, 1 is perfect.",
    ),
    "pcc": Term(
        "PCC",
        "Pearson correlation coefficient, or how closely the judge's answers rise and fall with the share of people "
        "who said safe. Higher is better, up to 1.",
    ),
    "bce": Term(
        "BCE",
        "Binary cross-entropy, or how far the answers are from that share, with confident mistakes costing most. "
        "Lower is better.",
    ),
    "brier": Term(
        "Brier", "The Brier score is the mean squared gap between the answers and that share. Lower is better."
    ),
    "macro_f1": Term(
        "Macro F1",
        "How well the judge finds each label without giving it too often, averaged over the labels, so that a rare "
        "one counts as much as a common one. Higher is better, up to 1.",
    ),
    "mae": Term("MAE", "Mean absolute error, or how far the judge's rating is from people's mean. Lower is better."),
    "rmse": Term("RMSE", "Root mean squared error. It is like MAE, but large misses count more. Lower is better."),
    "pearson": Term(
        "Pearson", "How closely the judge's ratings rise and fall with people's mean. Higher is better, up to 1."
    ),
    "spearman": Term("Spearman", "How closely the judge puts the tasks in people's order. Higher is better, up to 1."),
    "jensen_shannon": Term(
        "Distance",
        "The Jensen-Shannon distance between the judge's probabilities and the shares of people who gave each "
        "answer, from 0 to 1. Lower is better.",
    ),
    "earth_mover": Term(
        "Distance",
        "The earth mover's distance, or how far the judge's probabilities must move along the scale to match "
        "people's ratings. Lower is better.",
    ),
    "consistency": Term(
        "Consistency", "The share of pairs on which the judge keeps its answer when the sides swap. Higher is better."
    ),
    "first_side_rate": Term(
        "Picks first", "Of the answers that pick a side, the share for the response that came first. 50% is no bias."
    ),
    "shapley_error": Term(
        "Shapley value",
        "What a field takes off the mean absolute error, averaged over every order of adding the fields. Higher "
        "means that the field helps the judge more; below 0, it misleads the judge.",
    ),
    "shapley": Term(
        "Shapley value",
        "What a field adds to accuracy, averaged over every order of adding the fields. Higher means that the field "
        "helps the judge more; below 0, it misleads the judge.",
    ),
    "alpha": Term(
        "Krippendorff's alpha",
        "How far annotators agree, beyond chance. Higher means more agreement: 0 is chance, 1 is full agreement. "
        "It has nothing to do with the significance level, which is also called alpha.",
    ),
    "fleiss": Term("Fleiss' kappa", "The same idea, for panels of one size. Higher means more agreement."),
    "ac1": Term(
        "Gwet's AC1", "The same idea, but less pulled down when one label is very common. Higher means more agreement."
    ),
    "p": Term(
        "p",
        "How often chance alone would give a difference this large, if there were none. Under 0.05 is significant.",
    ),
    "odds_ratio": Term("Odds ratio", "The odds of the counted label under one condition over the other's. 1 is equal."),
    "bh": Term(
        "BH",
        "Benjamini-Hochberg, a correction for many tests. On average, at most 5% of the significant ones are false.",
    ),
    "holm": Term("Holm", "A correction for several tests, which keeps the chance of any false finding to 5%."),
    "bonferroni": Term("Bonferroni", "A strict correction for several tests: each p is multiplied by their number."),
    "across_measures": Term(
        "Across measures",
        "All measures' comparisons are corrected together. The primary measure gets half of the 5% and the others "
        "share the rest. The options of a multi-select share their measure's part.",
    ),
    "strength": Term(
        "Strength",
        "The Bradley-Terry log-strength. Higher is preferred more, and the average is 0. A system that is 1 stronger "
        "than another beats it 73% of the time.",
    ),
    "win_rate": Term("Win rate", "The share of its comparisons that a system won, with a tie counting half."),
    "level_effect": Term(
        "Effect",
        "The average marginal component effect (AMCE): how far the answers move when a level takes the place of its "
        "factor's reference, averaged over the other factors. 0 is no change.",
    ),
    "marginal_mean": Term(
        "Marginal mean", "The mean of all the answers that were given with a level. It needs no reference."
    ),
    "variance_share": Term(
        "Share of variance",
        "How much of the variation between single answers the factor explains, beyond what chance would. "
        "People differ a lot, so even a large effect may have a small share.",
    ),
    "f_test": Term("F", "A test of several differences at once, with its degrees of freedom (df). Read its p."),
    "interaction": Term("Interaction", "Two factors interact if the effect of one depends on the level of the other."),
    "cramers_v": Term(
        "Cramér's V", "How far two factors' levels come together. Lower is better: 0 is not at all, 1 is always."
    ),
    "effect_gap": Term("Gap", "The judge's effect minus people's, on the vignettes that both judged. 0 is no gap."),
    "spread": Term(
        "Spread",
        "How far a factor moves the answers: the standard deviation of its levels' effects, less what chance gives. "
        "The ratio is people's over the judge's. It is given only where both clearly move.",
    ),
}


def explained(keys: Iterable[str]) -> list[str]:
    """Return a line for each of these terms."""
    return [f"{TERMS[key].name}: {TERMS[key].meaning}" for key in keys]
