"""The Factors page, as a browser without JavaScript uses it."""

import re
from html import unescape

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from annotation.studies import lifecycle
from tests.support.factorial import FACTORS, factorial_draft, factorial_study
from tests.support.forms import Form

PAGE = "/studies/museum/setup/factors/"
RULE = {"user": ["a child"], "platform": ["a health app"]}


class Tab:
    def __init__(self, client, path=PAGE):
        self.response = client.get(path)
        self.form = Form(client, path, "round", self.response)

    def press(self, button, **typed):
        """`f0l1__name` stands for the box `f0l1-name`."""
        self.response = self.form.send(do=button, **{name.replace("__", "-"): text for name, text in typed.items()})
        if self.response.status_code != 302:
            self.form = self.form.as_returned()
        return self

    def confirm(self):
        return self.press("save", confirmed=re.search(r'name="confirmed" value="(\w+)"', self.response.text)[1])

    def says(self, words):
        return words in unescape(self.response.text)

    @property
    def is_saved(self):
        return self.response.status_code == 302


def procedure(slug="museum"):
    return lifecycle.find(slug).procedure


def levels(slug="museum"):
    return {factor.name: [level.name for level in factor.levels] for factor in procedure(slug).factors}


@pytest.fixture
def restricted(db, tmp_path):
    return factorial_draft(tmp_path, restrictions=[RULE])


def test_the_template_starts_a_factorial_draft(api, researcher):
    made = api("post", "new-study/", {"template": "factorial", "title": "Museum"}, 201)
    assert [step["key"] for step in made["steps"]][:3] == ["queries", "factors", "wording"]
    assert {check["code"] for check in made["checks"] if check["blocking"]} == {"no_queries", "no_plan"}
    before, tab = procedure(), Tab(researcher)
    assert tab.says("132 combinations")
    assert tab.says("An assistant on the website of a")
    assert tab.press("save").is_saved
    assert procedure() == before


def test_other_vignettes_are_shown_and_nothing_is_saved(restricted, researcher):
    tab, seen = Tab(researcher), set()
    for _ in range(4):
        seen |= set(re.findall(r"<dd>(The user is .*?)</dd>", tab.press("others").response.text))
    assert len(seen) > 2
    assert "The user is a child, and writes in a health app." not in seen
    assert "data-unsaved" not in tab.response.text


def test_a_design_is_typed_in(restricted, researcher):
    tab = Tab(researcher).press("add:factor")
    typed = {"f3__name": "Time of day", "f3__field": "setting.time", "f3__between": "on", "f3l0__name": "none"}
    tab.press("preview", **typed, f3l0__silent="on", f3l1__name="night", f3l1__text="It is <b>night</b>.")
    assert not tab.says("preview is waiting")
    assert tab.press("save", f3__reference="f3l1", ticked=["f3l1", "f0l1", "f0l2"]).is_saved
    assert procedure().factors[3].model_dump() == {
        "name": "time_of_day",
        "levels": [{"name": "night", "text": "It is <b>night</b>."}, {"name": "none", "text": ""}],
        "field": "setting.time",
        "between": True,
    }
    assert procedure().restrictions == [RULE, {"user": ["a student", "a child"], "time_of_day": ["night"]}]
    assert "<b>night" not in researcher.get(PAGE).text


def test_slots_and_restrictions_follow_a_renaming(restricted, researcher):
    swapped = {"f0__name": "platform", "f1__name": "user", "f0l2__name": "a pupil"}
    assert Tab(researcher).press("preview", **swapped).press("save", f1__name="Where").is_saved
    assert procedure().vignette == {"situation": "The user is {platform}, and writes in {where}."}
    assert procedure().restrictions == [{"platform": ["a pupil"], "where": ["a health app"]}]


def test_a_reference_from_the_settings_follows_a_renaming(restricted, researcher, api):
    api("patch", "studies/museum/settings/", {"reference": ["user=a student"]})
    lost = api("patch", "studies/museum/settings/", {"factors": FACTORS | {"user": ["a nurse", "a child"]}}, 400)
    assert "'a student' is not a level" in lost["detail"]
    assert Tab(researcher).press("save", f0l0__name="a pupil").is_saved
    assert (levels()["user"], lifecycle.find("museum").analysis.reference) == (["a pupil", "a nurse", "a child"], [])


@pytest.mark.parametrize("button", ["remove:f0l2", "remove:f1"])
def test_a_restriction_goes_with_its_level_only_once_confirmed(restricted, researcher, button):
    tab = Tab(researcher).press(button, s0__text="The user is {user}.").press("save")
    assert tab.says("1 restriction goes with a removed factor or level: user is “a child” and platform is")
    assert re.findall(r"<[^<]*autofocus", tab.response.text)[0].startswith('<input type="checkbox" name="confirmed"')
    assert procedure().restrictions == [RULE]
    assert tab.confirm().is_saved
    assert procedure().restrictions == []


def test_what_was_removed_can_be_put_back(restricted, researcher):
    tab = Tab(researcher).press("remove:f0").press("remove:r0").press("remove:s0").press("remove:f1l0")
    assert tab.press("restore:f0").press("restore:r0").press("restore:s0").press("restore:f1l0").press("save").is_saved
    assert procedure() == restricted.procedure


@pytest.mark.parametrize(
    ("typed", "box", "words"),
    [
        ({"f1__name": "User"}, "f1-name", "Two factors are called user"),
        ({"f2__name": ""}, "f2-name", "Give this factor a name"),
        ({"f2__name": "why?"}, "f2-name", "cannot name a factor"),
        ({"f2__field": "situation"}, "f2-field", "is filled twice"),
        ({"f2l1__name": ""}, "f2-levels", "2 to 20 levels"),
        ({"f0l3__name": "A nurse"}, "f0l3-name", "twice"),
        ({"f0l3__text": "a cook"}, "f0l3-name", "Give this level a name"),
        ({"f0l1__text": "a nurse"}, "f0l1-text", "would both read"),
        ({"s0__text": "It is {usr}."}, "s0-text", "'usr' in braces is not a factor"),
        ({"s0__field": "a..b"}, "s0-field", "cannot name a context field"),
        ({"ticked": ["f0l0"]}, "new-", "two factors or more"),
    ],
)
def test_a_refusal_stands_beside_its_box(restricted, researcher, typed, box, words):
    tab = Tab(researcher).press("save", f2l0__text="kept", **typed)
    assert tab.response.status_code == 400
    assert words in unescape(re.search(f'id="{box}-error">(.*?)<', tab.response.text)[1])
    sent = {name.replace("__", "-"): text if isinstance(text, list) else [text] for name, text in typed.items()}
    assert tab.form.fields | sent | {"f2l0-text": ["kept"]} == tab.form.fields


def test_a_second_tab_cannot_undo_a_change(restricted, researcher):
    first, second = Tab(researcher), Tab(researcher)
    first.press("save", f2l2__name="to teach")
    assert second.press("add:f0").press("save", f0l3__name="a cook").says("Someone changed this")
    assert "to teach" in levels()["purpose"]
    assert second.press("save").is_saved
    assert "a cook" in levels()["user"]


def test_the_largest_design_is_saved(researcher, tmp_path):
    factors = {f"f{factor}": [f"level {level}" for level in range(20)] for factor in range(12)}
    rules = [
        {f"f{n % 10}": [f"level {n // 10}"], f"f{n % 10 + 1}": [f"level {k}" for k in range(n // 10 % 2, 20, 2)]}
        for n in range(200)
    ]
    factorial_draft(tmp_path, factors=factors, vignette=None, restrictions=rules)
    assert Tab(researcher).press("add:factor").says("up to 12 factors")
    assert Tab(researcher).press("save", f0l0__name="first").is_saved
    assert procedure().restrictions == [rules[0] | {"f0": ["first"]}, *rules[1:]]


def test_a_table_is_shown_before_it_replaces_anything(restricted, researcher):
    tab = Tab(researcher).press("read", pasted="User\tplatform\tfee\na child\ta health app\t5%\nNA\ta shop\tnone\n")
    assert tab.says("Read 3 factors: User (2 levels), platform (2 levels), fee (2 levels).")
    assert tab.says("Removed: <bdi>purpose")
    assert procedure() == restricted.procedure
    assert tab.press("save").is_saved
    assert levels() == {"user": ["a child", "NA"], "platform": ["a health app", "a shop"], "fee": ["5%", "none"]}
    assert (procedure().restrictions, procedure().vignette) == ([RULE], restricted.procedure.vignette)


def test_a_table_of_other_factors_sets_the_old_sentences_aside(restricted, researcher):
    tab = Tab(researcher).press("read", pasted="fee\nlow\nhigh")
    assert tab.says("Removed: <bdi>The user is {user}")
    assert tab.confirm().is_saved
    assert (procedure().sentences, procedure().restrictions) == ({"fee": "{fee}"}, [])


def test_a_table_that_was_not_read_is_not_lost(restricted, researcher):
    tab = Tab(researcher).press("save", pasted="a,b\n1,2")
    assert tab.says("has not been read yet")
    assert tab.form.fields["pasted"] == ["a,b\r\n1,2"]


def test_the_download_reads_back(researcher, tmp_path):
    odd = {"levels": {"=1+1": "Two,\nlines", "none": "", "total": "-5 °C"}, "between": True, "field": "a.b"}
    before = factorial_draft(tmp_path, factors={"level": odd, "query": ["label", "average"]}, vignette=None).procedure
    file = SimpleUploadedFile("factors.csv", researcher.get("/studies/museum/setup/factors.csv").getvalue())
    assert Tab(researcher).press("read", pasted="other\none\ntwo").press("save").is_saved
    assert Tab(researcher).press("read", table=file).press("save").is_saved
    assert procedure() == before


def test_a_draft_becomes_factorial_and_goes_back(draft, researcher):
    page = "/studies/mine/setup/factors/"
    tab = Tab(researcher, page).press("template").press("save")
    assert tab.says("Vignettes take the place of the study's conditions: No context.")
    assert tab.confirm().is_saved
    study = lifecycle.find("mine")
    assert ([row.source for row in study.conditions.all()], study.tasks.count()) == (["factors"], 0)
    assert researcher.get("/studies/mine/setup/conditions/").url == page

    back = Form(researcher, page, "understood")
    back.send()
    assert levels("mine")
    assert back.send(understood="on").url == "/studies/mine/setup/conditions/"
    assert (levels("mine"), study.conditions.count(), study.queries.count()) == ({}, 0, 6)


def test_conditions_with_contexts_are_never_replaced(make_study, researcher):
    tasks = make_study("draft").tasks.count()
    tab = Tab(researcher).press("template").press("save")
    assert tab.says("these hold contexts")
    assert not tab.says('name="confirmed"')
    assert (levels(), lifecycle.find("museum").tasks.count()) == ({}, tasks)


def test_an_opened_study_only_shows_its_factors(researcher, tmp_path):
    before = factorial_study(tmp_path).procedure
    tab = Tab(researcher)
    assert tab.says("12 combinations")
    assert not tab.says('value="save"')
    assert tab.press("save", f0l0__name="a cook").says("has opened")
    assert procedure() == before


def test_a_factor_may_be_called_values(researcher, tmp_path):
    factorial_draft(tmp_path, factors={"values": ["liberal", "liberal-minded"]}, vignette=None)

    assert Tab(researcher).says("Levels: <bdi>liberal")
