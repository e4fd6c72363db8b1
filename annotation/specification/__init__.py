"""The study specification: every setting, declared once with its type, limits, default, label and help.

`settings.Settings` is what a researcher writes. The study file's reader and writer, the forms and the API all work
from it. `procedure.Procedure` is the part that is stored for running the study.
"""
