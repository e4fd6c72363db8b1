from typing import Any, NoReturn

from django.db import models


def _refuse() -> NoReturn:
    raise TypeError("A frozen preregistration cannot be changed.")


class RegistrationQuerySet(models.QuerySet["Registration"]):
    def update(self, **fields: Any) -> int:
        _refuse()

    def delete(self) -> tuple[int, dict[str, int]]:
        _refuse()


class Registration(models.Model):
    """One frozen version of a preregistration. The newest binds the study, and names those before it."""

    # Not a foreign key: replacing a draft deletes its row, and must not undo a freezing.
    slug = models.SlugField()
    document = models.TextField(help_text="The very text that was hashed.")
    sha256 = models.CharField(max_length=64, unique=True)

    objects = RegistrationQuerySet.as_manager()

    class Meta:
        ordering = ["pk"]

    def save(self, *args: Any, **kwargs: Any) -> None:
        if not self._state.adding:
            _refuse()
        super().save(*args, **kwargs)

    def delete(self, *args: Any, **kwargs: Any) -> tuple[int, dict[str, int]]:
        _refuse()
