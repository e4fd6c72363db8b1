import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from annotation.studies import lifecycle
from annotation.team import access


class Uploader:
    """Drives the API as a study's owner."""

    def __init__(self, client, user, study):
        self.client, self.user, self.study = client, user, study

    def send(self, content, name="data.csv", **fields):
        file = SimpleUploadedFile(name, content if isinstance(content, bytes) else content.encode())
        response = self.client.post(f"/api/v1/studies/{self.study.slug}/uploads/", {"file": file, **fields})
        assert response.status_code in (201, 202), response.content
        self.url = response["Location"]
        return response.json()

    def choose(self, **choices):
        response = self.client.patch(self.url, choices, content_type="application/json")
        assert response.status_code == 200, response.content
        return response.json()

    def start(self):
        return self.client.post(f"{self.url}import/")

    def finish(self):
        response = self.start()
        assert response.status_code == 200, response.content
        self.study.refresh_from_db()
        return {name: count for name, count in response.json()["result"]["added"].items() if count}

    def bring(self, content, name="data.csv", **fields):
        self.send(content, name, **fields)
        return self.finish()

    def other(self, slug):
        study = lifecycle.new_study(slug, title=slug)
        access.add_owner(study, self.user)
        return Uploader(self.client, self.user, study)

    def queries(self):
        return list(self.study.queries.order_by("pk").values_list("key", "text", "category"))

    def votes(self):
        fields = ("task__query__text", "annotator__recruiter_id__value", "label", "status")
        return list(self.study.judgments.order_by("pk").values_list(*fields))


@pytest.fixture
def up(client, django_user_model):
    user = django_user_model.objects.create_user("owner")
    client.force_login(user)
    return Uploader(client, user, None).other("pilot")
