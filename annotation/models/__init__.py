from annotation.models.content import Condition, Query, Task
from annotation.models.study import ImportedFile, Plan, Study
from annotation.models.work import Annotator, Answer, Assignment, Judgment, RecruiterId, Tally

__all__ = [
    "Annotator",
    "Answer",
    "Assignment",
    "Condition",
    "ImportedFile",
    "Judgment",
    "Plan",
    "Query",
    "RecruiterId",
    "Study",
    "Tally",
    "Task",
]
