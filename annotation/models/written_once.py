from typing import Any, ClassVar, NoReturn, TypeVar

from django.db import models

_Row = TypeVar("_Row", bound="WrittenOnce")


class WrittenOnce(models.Model):
    """A row that cannot be saved a second time."""

    REFUSAL: ClassVar[str]

    class Meta:
        abstract = True

    def save(self, *args: Any, **kwargs: Any) -> None:
        if not self._state.adding:
            raise TypeError(self.REFUSAL)
        super().save(*args, **kwargs)


class WrittenOnceQuerySet(models.QuerySet[_Row]):
    def update(self, **fields: Any) -> NoReturn:
        raise TypeError(self.model.REFUSAL)
