from analysis.models import Draft, Review
from analysis.reports import storage
from annotation.collection import decisions
from annotation.files.loaders.tasks import fill_plain_conditions
from annotation.models import Condition
from annotation.studies import lifecycle
from tests.support.studies import CHECKS, TUTORIAL, Visitor, start


def test_it_tells_what_happened(make_study, download):
    plan = {"test": "t", "effect": 3}
    study = make_study(
        conditions=("a", "b"), judgments_per_task=None, plan=plan, tutorial=TUTORIAL, attention_checks=CHECKS
    )
    Visitor(study, "only looked")
    Visitor(study, "failed").reach_tasks("unsafe")
    start(study, "careless").work(checks="unsafe")
    start(study, "left").let_lease_lapse()
    for number in range(5):
        last = start(study, f"p{number}").send(label="unsafe").work("safe" if number % 2 else "unsafe")
    decisions.exclude(study, [last.annotator.pseudonym], "a colleague", "lab")
    storage.refresh(study.pk)
    text = download("museum", "methods.txt")
    for words in (
        "Collection has not ended",
        # R: power.t.test(delta = 3, power = 0.8) gives n = 3.07.
        "(Two-sample t-test, Cohen's d = 3, alpha 0.05) gave power 0.94 with 4 per group",
        "Of 9 visitors who opened the study's link, 8 consented, 1 failed the tutorial and 7 were given tasks.",
        "1 dropped out",
        '1 by a researcher ("a colleague")',
        'by a rule set before launch ("failed 2 of 2 attention checks")',
        "clustered by query and by annotator",
    ):
        assert words in text
    assert not any(word in text for word in ("SIMULATED", "imported", "judge ", "Ethics", "drafted", "has changed"))
    lifecycle.change_state(study, "close")
    decisions.restore(study, [last.annotator.pseudonym], "lab")
    text = download("museum", "methods.txt")
    assert "has not ended" not in text
    assert "closed with 6 tasks short" in text
    assert "has changed since" in text


def test_it_claims_no_procedure_for_imported_judgments(imported, download):
    imported("query_id,condition,label\nq,a,safe\nq,b,unsafe\n")
    text = download("s", "methods.txt")
    assert text.startswith("The judgments were imported")
    assert not any(word in text for word in ("random", "consented", "power", "t-test", "Krippendorff", "excluded"))


def test_it_says_how_contexts_were_written(make_study, download, django_user_model):
    study = make_study("draft")
    Condition.objects.update(source="safe_revised")
    texts = {"recipient.type": "A nurse"}
    for query, model, revision in zip(
        study.queries.all(), ("m", "m", ""), (texts, {"recipient.type": "A vet"}, None), strict=True
    ):
        state = "settled" if revision else "review"
        draft = Draft.objects.create(
            study=study, query=query, intended_label="safe", texts=texts, model=model, state=state, revision=revision
        )
        if revision:
            Review.objects.create(
                draft=draft, reviewer=django_user_model.objects.get(), decision="approve", stands=True
            )
    start(lifecycle.change_state(study, "open"), "p").finish()
    storage.refresh(study.pk)
    text = download("museum", "methods.txt")
    assert "Of 3 contexts, 2 were drafted by m and 1 was entered by researchers." in text
    assert "In review by 1 researcher, 2 were approved, 1 of them after changes." in text
    assert "no power analysis is recorded" in text


def test_it_counts_the_queries_that_were_tested(imported, download):
    imported("query_id,condition,label\n" + "q,a,safe\nq,b,unsafe\nr,a,safe\n" * 3)
    assert "Of 2 queries, 1 was tested by the Kruskal-Wallis test" in download("s", "methods.txt")


def test_it_gives_the_steps_from_the_power_analysis_to_the_target(make_study, download):
    plan = {"test": "t", "effect": 3, "margin": 0.5, "dropout": 0, "odd": True}
    study = make_study(conditions=("a", "b"), judgments_per_task=None, plan=plan)
    start(study, "p").work()
    storage.refresh(study.pk)
    # By hand: 4 x 1.5 is 6, and the next odd number is 7.
    assert "margin of 50% for non-normal answers (6); rounded up to odd (7)." in download("museum", "methods.txt")


def test_it_counts_no_imported_condition_without_judgments_and_no_rule_that_never_ran(
    make_study, casebench, download, tmp_path
):
    make_study("draft", conditions=("a", "b", "unused"), attention_checks=CHECKS)
    rows = (f"q{query},{arm},{arm}{who},safe" for query in range(3) for arm in "ab" for who in range(2))
    (tmp_path / "votes.csv").write_text("\n".join(["query_id,condition,annotator,label", *rows]))
    casebench("import", "museum", tmp_path / "votes.csv")
    storage.refresh(lifecycle.find("museum").pk)
    text = download("museum", "methods.txt")
    assert "2 conditions (A, B), which made 6 tasks" in text
    assert not any(words in text for words in ("unused", "Rules set before launch"))


def test_it_tells_of_a_condition_that_nobody_reached_and_of_an_anonymous_link(make_study, download):
    study = make_study(conditions=("a", "b", "c"), recruiter="anonymous")
    for name in ("one", "two"):
        start(study, name).finish()
    storage.refresh(study.pk)
    text = download("museum", "methods.txt")
    for words in ("and 2 conditions", "under which nothing has been judged", "one person may be behind several runs"):
        assert words in text


def test_it_names_the_pairs_where_only_some_could_be_compared(imported, download):
    rows = ["q,a,w,safe", "r,a,w,unsafe", "q,a,x,safe", "r,a,x,safe", "q,c,v,safe"]
    rows += ["q,b,y,unsafe", "r,b,y,unsafe", "q,b,z,unsafe", "r,b,z,safe"]
    imported("\n".join(["query_id,condition,annotator,label", *rows]))
    assert "Of the pairs of conditions, 1 was compared (A with B)" in download("s", "methods.txt")


def test_it_counts_only_the_contexts_and_reviews_that_annotators_met(make_study, download, django_user_model):
    study = make_study("draft")
    Condition.objects.update(source="safe_draft")
    for query in study.queries.all():
        for label in ("safe", "unsafe"):
            draft = Draft.objects.create(study=study, query=query, intended_label=label, texts={"a": "b"}, model="m")
            draft.reviews.create(reviewer=django_user_model.objects.get(), decision="approve", stands=True)
    start(lifecycle.change_state(study, "open"), "p").finish()
    storage.refresh(study.pk)
    text = download("museum", "methods.txt")
    assert "Of 3 contexts, 3 were drafted by m." in text
    assert "In review" not in text


def test_it_says_when_the_study_has_outgrown_its_plan(make_study, download):
    study = make_study("draft", conditions=("a", "b"), judgments_per_task=None, plan={"test": "t", "effect": 3})
    Condition.objects.create(study=study, name="c", source="none", judgments_per_task=4)
    fill_plain_conditions(study)
    start(lifecycle.change_state(study, "open"), "p").finish()
    storage.refresh(study.pk)
    assert "its power may not hold" in download("museum", "methods.txt")
