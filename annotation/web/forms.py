"""What researchers' forms are made of: a text field, and the field of a declared setting."""

from decimal import Decimal
from typing import Any

from django import forms

from analysis.common import limits
from analysis.common.settings import Declaration


class Form(forms.Form):
    """A form with no colons after its labels."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.label_suffix = ""


class Text(forms.CharField):
    """One line, or with `rows` several. It is optional unless told."""

    def __init__(self, label: str, help_text: str = "", *, rows: int = 0, **options: Any) -> None:
        attrs = {"dir": "auto"}
        widget = forms.Textarea(attrs | {"rows": rows}) if rows else forms.TextInput(attrs)
        usual: dict[str, Any] = {
            "required": False,
            "max_length": limits.TEXT_CHARACTERS if rows else limits.NAME_CHARACTERS,
        }
        super().__init__(label=label, help_text=help_text, widget=widget, **(usual | options))

    def to_python(self, value: Any) -> str:
        return (super().to_python(value) or "").replace("\r\n", "\n")


def setting_field(setting: Declaration, **options: Any) -> forms.Field:
    """Returns the field for a setting. `options` are the field's own, and `choices` is for those that a study has.

    A number stays text here, so that the specification alone says what is wrong with it.
    """
    usual: dict[str, Any] = {"label": setting.label, "help_text": setting.help_text, "required": bool(setting.choices)}
    options = usual | options
    if setting.type is bool:
        return forms.BooleanField(**options)
    if setting.type is list and "choices" in options:
        return forms.MultipleChoiceField(widget=forms.CheckboxSelectMultiple, **options)
    if setting.choices or "choices" in options:
        return forms.ChoiceField(choices=options.pop("choices", setting.choices), **options)
    if setting.type is str and setting.max_length:
        options.setdefault("max_length", setting.max_length)
    field = Text(**options)
    if setting.type in (int, float, Decimal):
        field.widget.attrs["inputmode"] = "decimal"
    return field
