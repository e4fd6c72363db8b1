from typing import Any, ClassVar

from django.db import models


class WrittenOnce(models.Model):
    """A row that cannot be saved a second time."""

    REFUSAL: ClassVar[str]

    class Meta:
        abstract = True

    def save(self, *args: Any, **kwargs: Any) -> None:
        if not self._state.adding:
            raise TypeError(self.REFUSAL)
        super().save(*args, **kwargs)
