from annotation.collection import stopping
from annotation.models import ProlificListing
from annotation.recruiters.prolific.jobs import poll_prolific


def test_a_stop_pauses_recruitment_once_prolific_answers(lab, prolific):
    lab.launch()
    poll_prolific()
    assert prolific.study["status"] == "ACTIVE"
    prolific.fail("transition", 503)
    stopping.stop(lab.study, "efficacy", "Its rule was met.")
    poll_prolific()
    assert prolific.study["status"] == "ACTIVE"
    assert "could not be paused" in ProlificListing.objects.get().sync_error
    for _ in range(2):
        ProlificListing.objects.update(sync_due_at=None)
        poll_prolific()
    assert prolific.study["status"] == "PAUSED"
    assert lab.study.events.filter(action="Prolific: paused recruitment").count() == 1
    assert "is stopped" in lab.refused("start")
    assert "return your submission" in lab.participant().arrive().html
