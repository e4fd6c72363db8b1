from analysis.stats.designs.adaptive import adjust as adaptive
from analysis.stats.designs.assisted import adjust as assisted
from analysis.stats.designs.counterbalanced import carry_over as counterbalanced
from analysis.stats.designs.evidence import Evidence
from analysis.stats.designs.preregistered import adjust as preregistered
from analysis.stats.designs.sequential import adjust as sequential
from analysis.stats.report import Report


def amended(report: Report, evidence: Evidence) -> Report:
    """The preregistration comes last, since it speaks of the results as the others leave them."""
    for design in (counterbalanced, sequential, adaptive, assisted, preregistered):
        report = design.amend(report, evidence)
    return report
