from analysis.designs.adaptive import hooks as adaptive
from analysis.designs.assisted import hooks as assisted
from analysis.designs.preregistered import hooks as preregistered
from analysis.designs.sequential import hooks as sequential
from analysis.stats.designs.conduct import Conduct
from annotation.models import Study


def conduct_of(study: Study) -> Conduct:
    if not study.opened_at:
        return Conduct.model_validate(study.imported_conduct).marked(study.design)
    return Conduct(
        sequential=sequential.record(study),
        adaptive=adaptive.record(study),
        assisted=assisted.record(study),
        preregistration=preregistered.record(study),
    ).marked(study.design)
