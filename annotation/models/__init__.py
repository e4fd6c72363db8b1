from annotation.models.accounts import Account, ApiToken, SignInLink, TeamInvitation
from annotation.models.content import Condition, Exercise, Image, Query, ScreenImage, Task, VignetteSet
from annotation.models.jobs import Deletion, Job, Rehearsal
from annotation.models.members import Member, Role
from annotation.models.pay import PayNotice, PayRate
from annotation.models.people import (
    Annotator,
    Arrival,
    Event,
    Invitation,
    LaterVisit,
    RecruiterId,
    StoredScreening,
    Withdrawal,
)
from annotation.models.prolific import (
    ProlificBonus,
    ProlificDelivery,
    ProlificListing,
    ProlificPayment,
    ProlificSubmission,
)
from annotation.models.remarks import Problem, Reply, TutorialAnswer
from annotation.models.sizing import SizingStep
from annotation.models.study import Hold, ImportedFile, Plan, Study
from annotation.models.work import Answer, Assignment, CheckAnswer, Judgment, Tally
