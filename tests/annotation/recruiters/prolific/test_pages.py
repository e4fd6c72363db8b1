import re
from html import unescape

import pytest

from tests.support.prolific import TOKEN

PAGE = "/studies/museum/prolific/"


def text(response):
    assert response.status_code == 200
    return unescape(response.text)


def confirmation(response):
    """Without the CSRF token, so that a second one reaches the ledger, as it would from another tab."""
    return dict(re.findall(r'<input type="hidden" name="(?!csrf)(\w+)" value="([^"]*)"', text(response)))


def test_a_study_goes_from_token_to_payment_on_the_page(lab, prolific, researcher):
    seen = []

    def post(path, **fields):
        seen.append(text(response := researcher.post(f"{PAGE}{path}/", fields, follow=True)))
        return response

    lab.create(token=False)
    assert "Store the token" in text(researcher.get(PAGE))
    assert 'name="places" value="3"' in text(post("do/token", token=TOKEN))
    draft = {"reward": "3", "minutes": "12", "places": "3", "countries": "Ireland; Atlantis"}
    assert 'value="Ireland; Atlantis"' in text(post("do/draft", **draft))
    assert "3 places at GBP 3.00" in text(post("do/draft", **draft | {"countries": "Ireland"}))
    post("spend/publish", **confirmation(post("spend/publish")))
    person = lab.finisher()
    assert "1 person has finished" in text(post("do/sync"))
    assert "needs 100" in text(post(f"submissions/{person.name}", ground="low-effort", rejection="No."))

    bonus = {"annotator": person.name, "amount": "0.30", "reason": "overtime"}
    for kind, fields, price in (("approve", {}, "4.00"), ("bonus", bonus, "0.40"), ("places", {"total": 4}, "4.00")):
        quote = post(f"spend/{kind}", **fields)
        assert f"Spend GBP {price}?" in text(quote)
        clicks = [text(post(f"spend/{kind}", **confirmation(quote))) for _ in range(2)]
        assert ["Prolific accepted payment" in click for click in clicks] == [True, False]
    assert (prolific.rewards.total(), person.submission["bonus_payments"]) == (1, [30])
    assert prolific.study["total_available_places"] == 4
    assert "Resume recruitment" in text(post("do/pause"))
    for secret in (TOKEN, person.submission["id"], person.submission["participant"]):
        assert secret not in "".join(seen)
    assert lab.study.events.filter(action="Prolific: payment 3 confirmed").get().actor == "researcher"


@pytest.mark.parametrize(
    "leaving", [("--study", "museum", "--role", "none"), ("--study", "museum", "--role", "editor"), ("--disable",)]
)
def test_a_token_goes_with_the_owner_who_stored_it(lab, prolific, researcher, casebench, leaving):
    lab.create(token=False)
    researcher.post(f"{PAGE}do/token/", {"token": TOKEN})
    for name in ("researcher", "stays", "other"):
        casebench("researcher", name, "--study", "museum", "--role", "owner")
    casebench("researcher", "other", *leaving)
    assert lab("status")["has_token"]
    casebench("researcher", "researcher", *leaving)
    assert not lab("status")["has_token"]
    assert "researcher, who stored it" in lab.warnings("status")["token_removed"]


def test_an_unknown_outcome_is_settled_on_the_page(lab, prolific, researcher):
    lab.launch().finisher()
    prolific.fail("/pay/", "drop after")
    form = {"amount": "0.75", "reason": "overtime", "confirm": "1.00", "number": 2}
    assert "since that amount" in text(researcher.post(f"{PAGE}spend/bonus/", form | {"number": 1}, follow=True))
    assert "It was not paid" in text(researcher.post(f"{PAGE}spend/bonus/", form, follow=True))
    lab.let_time_pass(20)
    settled = researcher.post(f"{PAGE}do/settle/", {"number": 2, "paid": "yes"}, follow=True)
    assert "It was not paid" not in text(settled)
    assert lab("status")["submissions"][0]["bonus"] == "0.75"


def test_nothing_happens_by_get_and_other_studies_have_no_page(lab, prolific, researcher, make_study):
    lab.launch()
    prolific.requests.clear()
    make_study(slug="other")
    paths = (PAGE, f"{PAGE}spend/approve/", f"{PAGE}do/stop/", f"{PAGE}submissions/a-1/", "/studies/other/prolific/")
    assert [researcher.get(path).status_code for path in paths] == [200, 405, 405, 404, 302]
    assert prolific.requests == []
