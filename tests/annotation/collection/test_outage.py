import pytest
from django.db import OperationalError, ProgrammingError, connection

from tests.support.studies import start

COMMENT = 'A "quoted" <b>remark</b> & مرحبا\r\non two lines'


def away(*_):
    raise OperationalError("the server closed the connection")


@pytest.fixture
def visitor(make_study):
    return start(make_study(), "a")


def test_the_page_keeps_the_answer_and_sends_it_again(visitor, caplog):
    sent = visitor.page.fields | {"label": "unsafe", "comment": COMMENT}
    with connection.execute_wrapper(away):
        visitor.send(label="unsafe", comment=COMMENT).send()
    kept = visitor.page
    assert (visitor.response.status_code, kept.fields) == (503, sent)
    assert "no-store" in visitor.response["Cache-Control"]
    assert "the server closed" in caplog.text
    assert "/run/" not in caplog.text
    assert "Task 2 of 3" in visitor.send().send(kept).html
    [judgment] = visitor.study.judgments.all()
    assert (judgment.label, judgment.comment.splitlines()) == ("unsafe", COMMENT.splitlines())


def test_a_link_can_be_tried_again_with_its_query(visitor):
    with connection.execute_wrapper(away):
        visitor.get(visitor.study.join_path, participant="b")
    assert (visitor.response.status_code, visitor.page.fields) == (503, {"participant": "b"})
    assert 'method="get"' in visitor.html


def test_a_mistake_in_the_program_is_not_called_an_outage(visitor):
    def mistaken(execute, sql, *rest):
        # SQLite calls this an operational error.
        return execute(sql.replace("annotation_annotator", "no_such_table"), *rest)

    with connection.execute_wrapper(mistaken), pytest.raises((OperationalError, ProgrammingError), match="no_such"):
        visitor.send(label="safe")
