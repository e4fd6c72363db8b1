from typing import Any

from django import forms
from django.contrib.auth import authenticate, password_validation
from django.contrib.auth.forms import UsernameField
from django.contrib.auth.models import User
from django.http import HttpRequest

from annotation.team import access, members, tokens

# The log's names for actors that are not people. Those with a space cannot be account names anyway.
_RESERVED = {"annotators", "annotator", "rule", "rules", "prolific", "recruiter", "researcher", "demo"}
_RESERVED |= {"system", "erasure", "restore", "upgrade"}


def _role() -> forms.Field:
    choices = [(name, name.capitalize()) for name in members.ROLES]
    return forms.TypedChoiceField(label="Role", choices=choices, coerce=members.ROLES.__getitem__)


def _email(label: str, help_text: str = "", *, required: bool = False) -> forms.Field:
    widget = forms.TextInput({"inputmode": "email", "autocapitalize": "none"})
    return forms.EmailField(label=label, help_text=help_text, required=required, max_length=254, widget=widget)


def _password(label: str, autocomplete: str, help_text: str = "") -> forms.Field:
    widget = forms.PasswordInput({"autocomplete": autocomplete})
    return forms.CharField(label=label, help_text=help_text, strip=False, widget=widget)


class Form(forms.Form):
    """Several share a page, so each has ids of its own."""

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.label_suffix, self.auto_id = "", f"{type(self).__name__}-%s"


class InvitationForm(Form):
    email = _email("Their email address (optional)")
    role = _role()


class MemberForm(Form):
    name = forms.CharField(label="Account name", max_length=150)
    role = _role()


class TokenForm(Form):
    name = forms.CharField(label="What the token is for", max_length=tokens.LONGEST_NAME)


class ForgottenForm(Form):
    email = _email("Email address", required=True)


class _AccountForm(Form):
    def __init__(self, user: User, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.user = user


class NewPasswordForm(_AccountForm):
    new_password = _password("New password", "new-password", "At least 12 characters. A few unrelated words do well.")
    repeated = _password("New password again", "new-password")

    def clean_new_password(self) -> str:
        password: str = self.cleaned_data["new_password"]
        password_validation.validate_password(password, self.user)
        return password

    def clean_repeated(self) -> str:
        repeated: str = self.cleaned_data["repeated"]
        if self.cleaned_data.get("new_password", repeated) != repeated:
            raise forms.ValidationError("The two passwords differ. Type them again.")
        return repeated

    def save(self) -> User:
        self.user.set_password(self.cleaned_data["new_password"])
        self.user.save(update_fields=["password"])
        return self.user


class NewAccountForm(NewPasswordForm):
    name = UsernameField(
        label="Account name",
        max_length=150,
        validators=[User.username_validator],
        help_text="You sign in with it, and the team sees it. Letters, digits and @ . + - _",
    )
    email = _email("Email address (optional)", "Only for resetting your password.")
    field_order = ["name", "email"]

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(User(), *args, **options)

    def clean_name(self) -> str:
        name: str = self.cleaned_data["name"]
        if name.lower() in _RESERVED or User.objects.filter(username__iexact=name).exists():
            raise forms.ValidationError("That name is taken. Choose another, or sign in if it is yours.")
        return name

    def unsaved_user(self) -> User:
        self.user.username, self.user.email = self.cleaned_data["name"], self.cleaned_data["email"]
        self.user.set_password(self.cleaned_data["new_password"])
        return self.user


class _Confirmed(_AccountForm):
    """Changes the signed-in account, and asks for its password if it has one. Wrong ones count as failed sign-ins."""

    password = _password("Current password", "current-password")

    def __init__(self, request: HttpRequest, *args: Any, **options: Any) -> None:
        super().__init__(access.signed_in(request.user), *args, **options)
        self.request = request
        if not self.user.has_usable_password():
            del self.fields["password"]

    def clean_password(self) -> str:
        password: str = self.cleaned_data["password"]
        if authenticate(self.request, username=self.user.username, password=password) is None:
            raise forms.ValidationError("That is not your current password.")
        return password


class PasswordForm(_Confirmed, NewPasswordForm):
    field_order = ["password"]


class EmailForm(_Confirmed):
    email = _email("Email address")
    field_order = ["email"]
