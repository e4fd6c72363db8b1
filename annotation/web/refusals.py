"""How pages and the API answer an `InputError`. By the time that it is caught here, its transaction has rolled back.

- A button with nothing typed: decorate the view with `back_to`.
- A form, which must keep what was typed: do the work inside `with Refusal(form)`, and render the page after it.
- The API: nothing, since `api_response` is the REST framework's exception handler.
"""

from collections.abc import Callable, Mapping
from functools import wraps
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponseBase
from django.shortcuts import redirect
from rest_framework.response import Response
from rest_framework.views import exception_handler

from analysis.common.errors import InputError, Place, worded
from analysis.providers.safe_text import storable

View = Callable[..., HttpResponseBase]
NOTHING_CHANGED = "Nothing was changed. "


class Refusal:
    """Catches an `InputError` in a `with` block, and words it for a page. It is true once it has caught one.

    Options are called by the labels of `form`, or by `labels`. The form is given the message, at the field at fault if
    it has that field; `at` is the field for an error that names none. In a template, a refusal shows as its message.
    """

    def __init__(
        self, form: forms.BaseForm | None = None, labels: Mapping[str, str] | None = None, at: str = ""
    ) -> None:
        self.form, self.labels, self.at = form, labels or {}, at
        self.error: InputError | None = None

    def __enter__(self) -> "Refusal":
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> bool:
        if not isinstance(error, InputError):
            return False
        self.error = error
        if self.form is not None:
            if not self.form.is_bound:
                # Django adds errors only to a form that has this, and some forms only lay their fields out.
                self.form.cleaned_data = {}
            field = error.field or self.at
            self.form.add_error(field if field in self.form.fields else None, str(self))
        return True

    def __bool__(self) -> bool:
        return self.error is not None

    def __str__(self) -> str:
        labels = {field.name: str(field.label) for field in self.form or ()} | dict(self.labels)
        return storable(worded(self.error or "", Place.PAGE, labels))

    def tell(self, request: HttpRequest, lead: str = "") -> None:
        """Show the message, if there is one, at the top of the next page."""
        if self:
            messages.error(request, f"{lead}{self}")

    @property
    def status(self) -> int:
        """The page's status. A form that was answered with 400 is carried out again if it is sent again."""
        return 400 if self else 200


def back_to(
    route: str, *arguments: str, lead: str = "", labels: Mapping[str, str] | None = None
) -> Callable[[View], View]:
    """Make a view answer an `InputError` by redirecting to `route`, where the message is shown after `lead`.

    `arguments` names those of the view's own that the route takes.
    """

    def decorate(view: View) -> View:
        @wraps(view)
        def guarded(request: HttpRequest, **given: Any) -> HttpResponseBase:
            with Refusal(labels=labels) as refusal:
                return view(request, **given)
            refusal.tell(request, lead)
            return redirect(route, *(given[name] for name in arguments))

        return guarded

    return decorate


def api_response(error: Exception, context: dict[str, Any]) -> Response | None:
    """Return the API's answer to an exception. That of an `InputError` has its message as `detail`."""
    if not isinstance(error, InputError):
        return exception_handler(error, context)
    # It may quote half a character, which no response can carry.
    return Response({"detail": storable(worded(error, Place.API))}, status=error.http_status)
