"""What was typed on a page but not sent. Forms carry it through other pages and back, and it is never stored.

A button that leaves task 3 posts the task's form to another page, with `?from=3`. That page holds the comment in a
hidden field, `unsent-3-comment`, and its way back posts it to the task, with an empty `?from=`.
"""

import re
from dataclasses import dataclass
from typing import Self

from django.http import HttpRequest
from django.utils.datastructures import MultiValueDict

# Of the pages around the tasks, which share the run's own address.
STEP = 0
_POSITION = re.compile(r"[0-9]{1,8}")
_HIDDEN = re.compile(rf"unsent-({_POSITION.pattern})-(.+)", re.DOTALL)


def is_detour(request: HttpRequest) -> bool:
    """Whether a form was posted only to get from one page to another. It must never be taken for an answer."""
    return request.method == "POST" and "from" in request.GET


@dataclass(frozen=True)
class Unsent:
    by_position: dict[int, dict[str, list[str]]]

    @classmethod
    def of(cls, request: HttpRequest) -> Self:
        """Return what the request's form carries, and its own fields if it is the page that was just left."""
        found: dict[int, dict[str, list[str]]] = {}
        left = request.GET.get("from", "")
        for name, values in request.POST.lists():
            if hidden := _HIDDEN.fullmatch(name):
                found.setdefault(int(hidden[1]), {})[hidden[2]] = values
            elif _POSITION.fullmatch(left):
                found.setdefault(int(left), {})[name] = values
        return cls(found)

    def typed_at(self, position: int) -> MultiValueDict[str, str]:
        return MultiValueDict(self.by_position.get(position, {}))

    def after(self, position: int) -> Self:
        """Return the part for later pages, which is what someone who changes an earlier answer will come back to."""
        return type(self)({at: typed for at, typed in self.by_position.items() if at > position or at == STEP})

    @property
    def hidden_fields(self) -> list[tuple[str, str]]:
        return [
            (f"unsent-{position}-{name}", value)
            for position, typed in self.by_position.items()
            for name, values in typed.items()
            for value in values
        ]
