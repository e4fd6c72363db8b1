import pytest

from analysis.common.errors import InputError
from annotation.collection import decisions, erasure
from annotation.models import Event
from annotation.recruiters.prolific import client, listings, quotes
from testbed.installation import read_csv

BONUS = ("bonus", "--all", "--amount", "0.75", "--reason", "overtime")
MESSAGE = "This message explains, in more than the hundred characters that Prolific asks for, why there is no reward."
# For each way of spending: the command, its price, and the request that spends.
SPENDING = {
    "publish": (("publish",), "6.00", "POST .*/transition/"),
    "places": (("places", "--total", 5), "4.00", "PATCH"),
    "approve": (("approve",), "2.00", "bulk-approve"),
    "bonus": (BONUS, "1.00", "/pay/"),
}


class Spending:
    def __init__(self, lab, kind):
        self.lab, self.kind = lab, kind
        self.command, self.price, self.request = SPENDING[kind]
        self.confirmed = (*self.command, "--confirm", self.price)
        if kind == "publish":
            lab.create()("draft")
        else:
            self.submission = lab.launch().finisher().submission
        lab.prolific.requests.clear()

    @property
    def times_paid(self):
        prolific = self.lab.prolific
        if self.kind == "publish":
            return int(prolific.study["status"] == "ACTIVE")
        if self.kind == "places":
            return (prolific.study["total_available_places"] - 3) / 2
        return prolific.rewards.total() if self.kind == "approve" else sum(self.submission["bonus_payments"]) / 75

    @property
    def last(self):
        return self.lab("status")["payments"][0]


@pytest.fixture(params=SPENDING)
def spending(request, lab):
    return Spending(lab, request.param)


def test_money_moves_only_on_the_exact_amount_and_only_once(lab, prolific, spending):
    quote = lab(*spending.command)
    assert (quote["amount"], quote["currency"], quote["payment"]) == (spending.price, "GBP", None)
    assert f"The amount is GBP {spending.price}, not 99" in lab.refused(*spending.command, "--confirm", "99")
    assert "not an amount" in lab.refused(*spending.command, "--confirm", "yes")
    assert spending.times_paid == 0
    lab(*spending.confirmed)
    lab.refused(*spending.confirmed)
    assert (spending.times_paid, prolific.calls(spending.request), spending.last["state"]) == (1, 1, "done")


def test_a_refusal_spends_nothing_and_can_be_tried_again(lab, prolific, spending):
    prolific.fail(spending.request, 429)
    assert "Nothing was spent" in lab.refused(*spending.confirmed)
    assert (spending.times_paid, spending.last["state"]) == (0, "failed")
    lab(*spending.confirmed)
    assert spending.times_paid == 1


def test_a_call_that_was_lost_on_the_way_waits_for_the_researcher(lab, prolific, spending):
    prolific.fail(spending.request, "drop before")
    assert "may have gone through" in lab.refused(*spending.confirmed)
    number = spending.last["number"]
    assert "outcome is unknown" in lab.refused(*spending.confirmed)
    assert "payment_unknown" in lab.warnings()
    assert "Wait until" in lab.refused("settle", number, "--not-paid")
    lab.let_time_pass(20)
    lab("settle", number, "--not-paid")
    assert spending.times_paid == 0
    lab(*spending.confirmed)
    assert spending.times_paid == 1


def test_a_call_whose_reply_timed_out_is_never_sent_again(lab, prolific, spending, short_timeout):
    prolific.fail(spending.request, "hang after")
    assert "may have gone through" in lab.refused(*spending.confirmed)
    lab.let_time_pass(20)
    assert "went through" in lab.refused("settle", spending.last["number"], "--not-paid")
    if spending.kind == "bonus":
        lab.refused(*spending.confirmed)
        lab("settle", spending.last["number"], "--paid")
    lab.refused(*spending.confirmed)
    assert (spending.times_paid, prolific.calls(spending.request), spending.last["state"]) == (1, 1, "done")


def test_a_server_error_is_an_unknown_outcome_too(lab, prolific):
    spending = Spending(lab, "bonus")
    prolific.fail("/pay/", 502)
    lab.refused(*spending.confirmed)
    assert (prolific.calls("/pay/"), spending.last["state"]) == (1, "pending")


def test_of_two_who_saw_the_same_quote_one_pays(lab, prolific):
    lab.launch().finisher()
    prolific.approves_at_once = False
    first, second = (quotes.approve(listings.of(lab.study), []) for _ in range(2))
    quotes.pay(first, "2.00", "one")
    with pytest.raises(InputError, match="a moment ago"):
        quotes.pay(second, "2.00", "other")
    assert prolific.rewards.total() == 1


def test_a_quote_lapses_when_someone_else_finishes(lab, prolific):
    lab.launch().finisher()
    amount = lab("approve")["amount"]
    lab.finisher()
    assert "The amount is GBP 4.00" in lab.refused("approve", "--confirm", amount)


def test_an_approval_that_prolific_dropped_is_offered_again(lab, prolific):
    lab.launch().finisher()
    prolific.approves_at_once = False
    lab.spend("approve")
    assert lab("sync")["due"] == 0
    lab.let_time_pass(61)
    assert lab("sync")["due"] == 1


def test_everyone_who_earned_the_reward_is_approved_and_nobody_else(lab, prolific, exercises):
    lab.launch(judgments_per_task=2, tutorial=exercises)
    late, screened_out = lab.participant().arrive().reach_a_question(), lab.finisher(label="unsafe")
    quitter = lab.participant().arrive().reach_a_question()
    erasure.erase(quitter.annotator, "researcher")
    borrower = lab.participant()
    for person in (quitter, borrower):
        prolific.enter_code(person.submission, lab.study.code_for("completed"))
    excluded, mistyped = lab.finisher(), lab.finisher()
    prolific.enter_code(mistyped.submission, "NOCODE")
    assert late.finish().annotator.outcome == "no_place"
    decisions.exclude(lab.study, [excluded.name], "A bot", "researcher")

    lab.spend("approve")
    assert set(prolific.rewards) == {each.submission["id"] for each in (late, excluded, mistyped)}
    assert "No finished run is on record" in lab.spend("approve", screened_out.name)["notes"][0]
    assert screened_out.submission["status"] == "APPROVED"


def test_a_bonus_is_in_currency_and_each_reason_is_paid_once(lab):
    first, second = lab.launch().finisher(), lab.finisher()
    lab.spend("bonus", first.name, first.name, "--amount", "30", "--reason", " Overtime")
    assert "Left out" in lab.spend(*BONUS)["notes"][0]
    assert "same amount before" in lab.spend("bonus", second.name, "--amount", "0.75", "--reason", "thanks")["notes"][0]
    assert (first.submission["bonus_payments"], second.submission["bonus_payments"]) == ([3000], [75, 75])
    assert [row["bonus"] for row in lab("status")["submissions"]] == ["30.00", "1.50"]
    for amount in ("0", "-1", "1,50", "0.005", "1e2", "NaN", "5000"):
        assert "bonus" in lab.refused("bonus", "--all", f"--amount={amount}", "--reason", "more")
    assert "either pseudonyms, or --all" in lab.refused("bonus", "--amount", "1", "--reason", "more")
    assert "No submission is named" in lab.refused("bonus", "a-nobody", "--amount", "1", "--reason", "more")


def test_more_people_than_one_call_takes_are_paid_in_rounds(lab, prolific, monkeypatch):
    monkeypatch.setattr(client, "APPROVALS_AT_ONCE", 2)
    monkeypatch.setattr(client, "BONUSES_AT_ONCE", 2)
    lab.launch()
    people = [lab.finisher() for _ in range(3)]
    for command in (("approve",), BONUS):
        assert "the other 1" in lab.spend(*command)["notes"][0]
        lab.spend(*command)
    assert [(prolific.rewards[each.submission["id"]], each.submission["bonus_payments"]) for each in people] == [
        (1, [75])
    ] * 3


def test_a_return_is_requested_once(lab, prolific):
    person = lab.launch().finisher()
    command = ("return", person.name, "--reason", "Asked to withdraw")
    prolific.fail("request-return", 429)
    lab.refused(*command)
    assert lab(*command)["due"] == 0
    assert "already" in lab.refused(*command)
    assert prolific.messages == ["Asked to withdraw"]


def test_rejection_follows_prolifics_rules(lab, prolific, exercises):
    lab.launch(attention_checks={"tasks": exercises, "per_annotator": 2})
    careless, careful = lab.finisher(label="unsafe"), lab.finisher()
    careful.annotator.check_answers.filter(pk=careful.annotator.check_answers.first().pk).update(right=False)

    def refusal(person, ground, message=MESSAGE):
        return lab.refused("reject", person.name, "--ground", ground, "--reason", message)

    assert "failed 1 of the attention checks, and Prolific requires 2" in refusal(careful, "attention")
    assert "did give answers" in refusal(careful, "no-data")
    assert "needs 100" in refusal(careless, "attention", "Too short.")
    lab("reject", careless.name, "--ground", "attention", "--reason", MESSAGE)
    assert (careless.submission["status"], careless.submission["category"]) == ("REJECTED", "FAILED_CHECK")
    assert "not awaiting review" in refusal(careless, "attention")
    assert lab(*BONUS)["summary"].startswith("Pay 1 annotator ")

    prolific.study["estimated_completion_time"] = 4
    lab("reject", careful.name, "--ground", "attention", "--reason", MESSAGE)
    assert careful.annotator.status == "excluded"
    erasure.erase(careless.annotator, "researcher")
    assert set(Event.objects.filter(action__contains="rejected").values_list("annotator", flat=True)) == {
        None,
        careful.annotator.pk,
    }


def test_the_tutorial_and_gold_tasks_are_no_ground_for_rejection(lab, prolific, exercises):
    lab.launch(tutorial=exercises, gold_tasks={"tasks": exercises, "per_annotator": 2})
    screened_out, unlucky = lab.finisher(label="unsafe"), lab.finisher()
    assert unlucky.annotator.check_answers.update(right=False) == 2
    for ground in ("attention", "low-effort", "no-data"):
        assert "never a ground" in lab.refused("reject", screened_out.name, "--ground", ground, "--reason", MESSAGE)
    assert "failed 0" in lab.refused("reject", unlucky.name, "--ground", "attention", "--reason", MESSAGE)


def test_someone_who_finished_and_entered_a_code_for_leaving_is_still_paid(lab, prolific):
    person = lab.launch().finisher()
    prolific.enter_code(person.submission, lab.study.code_for("declined"))
    lab.spend("approve")
    assert person.submission["status"] == "APPROVED"


def test_a_reward_that_was_paid_as_a_bonus_is_not_asked_for_again(lab, prolific):
    person = lab.launch().finisher()
    person.submission["status"] = "TIMED-OUT"
    assert person.name in lab.warnings()["finished_unpaid"]
    prolific.fail("/pay/", "drop after")
    lab.refused("bonus", person.name, "--amount", "1.50", "--reason", "timed out", "--confirm", "2.00")
    assert "finished_unpaid" not in lab.warnings()
    person.submission["status"] = "AWAITING REVIEW"
    assert f"may have stood in for it: {person.name}" in lab("approve")["notes"][0]


def test_a_return_that_the_researcher_asked_for_is_no_debt(lab):
    person = lab.launch().finisher()
    lab("return", person.name, "--reason", "Failed both attention checks")
    person.submission["status"] = "RETURNED"
    assert lab.warnings() == {}


def test_adding_places_to_a_stopped_study_shows_what_else_restarts(lab):
    lab.launch().finisher()
    lab("stop")
    assert "2 unfilled places too, which can cost GBP 4.00 more" in " ".join(lab("places", "--total", 4)["notes"])


def test_the_payment_file_has_prolifics_status_and_the_bonuses(lab, casebench, tmp_path):
    paid, returned = lab.launch().finisher(), lab.finisher()
    returned.submission["status"] = "RETURNED"
    lab.spend("approve")
    lab.spend(*BONUS)
    unsynced = lab.finisher()
    casebench("study", "payments", "museum", tmp_path / "pay.csv")
    columns = ("session", "prolific_status", "bonus", "currency")
    assert {row["participant"]: [row[name] for name in columns] for row in read_csv(tmp_path / "pay.csv")} == {
        paid.submission["participant"]: [paid.submission["id"], "APPROVED", "0.75", "GBP"],
        returned.submission["participant"]: [returned.submission["id"], "RETURNED", "0.00", "GBP"],
        unsynced.submission["participant"]: [unsynced.submission["id"], "AWAITING REVIEW", "0.00", "GBP"],
    }


def test_a_bonus_for_everyone_does_not_replace_a_lost_reward(lab):
    late, _ = lab.launch().finisher(), lab.finisher()
    late.submission["status"] = "TIMED-OUT"
    lab.spend("bonus", "--all", "--amount", "2", "--reason", "overtime")
    assert late.name in lab.warnings()["finished_unpaid"]
