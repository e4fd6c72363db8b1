import io
import zipfile

import pytest

from analysis.reports import storage
from annotation.collection import decisions
from annotation.models import Study
from tests.support.studies import start

QUESTIONS = [{"id": "region", "text": "Where?", "options": ["North", "=South"]}, {"id": "remark", "text": "Anything?"}]
CONDITIONS = ("safe_context", "unsafe_context")


def add_a_judge(study, casebench, folder):
    rows = [f"q{n},{name},judge_1,score,{2 + 3 * n + i}" for n in range(3) for i, name in enumerate(CONDITIONS)]
    (folder / "scores.csv").write_text("\n".join(["query_id,condition,model,method,value", *rows]))
    casebench("import", study.slug, folder / "scores.csv")
    storage.refresh(study.pk)
    return Study.objects.get(pk=study.pk)


@pytest.fixture
def collected(make_study, casebench, tmp_path):
    """Through the real pages: 11 annotators in each condition, of whom the last is excluded."""
    study = make_study(conditions=CONDITIONS, judgments_per_task=11, questions=QUESTIONS, baseline="unsafe_context")
    seen = dict.fromkeys(CONDITIONS, 0)
    for number in range(22):
        visitor = start(study, f"prolific-{number}").send(label="unsafe" if number % 4 else "safe", comment='=1;"é"\n')
        seen[condition := visitor.annotator.condition.name] += 1
        visitor.work("safe" if number % 3 else "unsafe")
        visitor.send(**{"question-region": "North" if seen[condition] <= 5 else "=South", "question-remark": "no"})
    decisions.exclude(study, [visitor.annotator.pseudonym], "answered at random", "lab")
    return add_a_judge(study, casebench, tmp_path)


@pytest.fixture
def museum(imported, casebench, tmp_path):
    """Much the same, and quicker to make."""
    rows = [
        f"q{n},Request {n}?,{name},Person {i},topic {n % 2},{i}-{who},{'safe' if (who + n) % 5 > 2 * i else 'unsafe'},"
        + ("excluded" if who == 10 else "usable")
        for i, name in enumerate(CONDITIONS)
        for n in range(3)
        for who in range(11)
    ]
    header = "query_id,query,condition,context.recipient.type,category,annotator,label,status"
    study = imported("\n".join([header, *rows]), slug="museum")
    for known in study.recruiter_ids.all():
        known.annotator.replies.create(question="region", text="North" if int(known.value[2:]) < 5 else "South")
    study.count_change()
    return add_a_judge(study, casebench, tmp_path)


@pytest.fixture
def imported(db, casebench, tmp_path):
    def make(text, *options, slug="s"):
        (tmp_path / "votes.csv").write_text(text, encoding="utf-8")
        casebench("import", slug, tmp_path / "votes.csv", *options)
        storage.refresh((study := Study.objects.get(slug=slug)).pk)
        return study

    return make


@pytest.fixture
def download(researcher):
    def get(slug, name, **query):
        response = researcher.get(f"/studies/{slug}/downloads/{name}", query)
        assert response.status_code == 200
        content = b"".join(response.streaming_content)
        return zipfile.ZipFile(io.BytesIO(content)) if name.endswith(".zip") else content.decode()

    return get
