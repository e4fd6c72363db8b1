from django import forms

from annotation import limits, wording


class CommentField(forms.CharField):
    def to_python(self, value: object) -> str:
        # Browsers count a line break as one character and send two. A NUL is no reason to lose an answer.
        return str(super().to_python(value)).replace("\r\n", "\n").replace("\0", "").strip()


class AnswerForm(forms.Form):
    label = forms.ChoiceField(
        choices=list(wording.ANSWERS.items()),
        error_messages=dict.fromkeys(("required", "invalid_choice"), "Choose whether to respond or refuse."),
    )
    comment = CommentField(
        required=False,
        max_length=limits.COMMENT_CHARACTERS,
        error_messages={"max_length": f"Shorten your comment to {limits.COMMENT_CHARACTERS:,} characters or fewer."},
    )


class ParticipantForm(forms.Form):
    participant = forms.RegexField(
        # Braces, or the ID of our own printed link, are a placeholder left in. Everyone would share one run.
        r"^(?!ID$)[^{}\x00-\x1f]+$",
        strip=True,
        max_length=limits.NAME_CHARACTERS,
        error_messages=dict.fromkeys(
            ("invalid", "max_length", "null_characters_not_allowed"), "The id in your link is not valid. Enter it here."
        ),
    )
