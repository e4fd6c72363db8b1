"""How commands print a study's progress and its links."""

from django.conf import settings

from analysis.common.money import money
from annotation.collection.pay import NO_RATE
from annotation.management.base import Command, Document

_COLLECTING = {"tasks": "Tasks", "judgments_per_task": "N"} | {
    name: name.title() for name in ("wanted", "usable", "leased", "annotators", "finished", "excluded")
}


def show_status(command: Command, status: Document) -> None:
    """Print a study's progress, and what to do next."""
    command.say(f"{status['title']} ({status['slug']}): {status['status']}{', archived' * status['archived']}")
    if status["simulated"]:
        command.say("This study holds simulated judgments, and admits no people.")
    columns = {"tasks": "Tasks", "usable": "Usable"} if status["status"] == "imported" else _COLLECTING
    command.table(
        ["Condition", *columns.values()],
        (
            [name, *("-" if row[column] is None else row[column] for column in columns)]
            for name, row in status["conditions"].items()
        ),
    )
    command.say("Judgments: {usable:,} usable, {excluded:,} excluded, {surplus:,} surplus.".format(**status))
    if status["sizing"]:
        _show_sizing(command, status["sizing"])
    if status["status"] != "imported" and not status["simulated"]:
        command.say(f"Annotator link: {public_link(status['link_path'])}")
    for stall in status["stalled_jobs"]:
        command.say(stall["message"])
    command.warn(status["pay_notices"])
    if status["status"] != "imported" and not status["simulated"] and status["pay"] is None:
        where = "Set one in the study file" if status["status"] == "draft" else "Give --reward to 'study payments'"
        command.say(f"{NO_RATE} {where}, with 0 for volunteers.")
    for reminder in status["reminders"]:
        command.say(reminder)
    if status["status"] == "draft":
        command.say(f"Next: casebench study check {status['slug']}, and then casebench study open {status['slug']}")


def _show_sizing(command: Command, sizing: Document) -> None:
    command.say(f"The study sizes itself. {sizing['summary']}")
    if sizing["rounds"]:
        rows = (
            [min(row["sizes"].values()), row["judgments"], row["precision"]["detectable"], row["decision"]]
            for row in sizing["rounds"]
        )
        command.table(
            ["N", "Judgments", "Detectable", "Decision"],
            ([n, judgments, f"{size:.3g}" if size else "-", decision] for n, judgments, size, decision in rows),
        )
    amounts = {"Spent": sizing["spent"], "Forecast": (sizing["forecast"] or {}).get("cost"), "Budget": sizing["budget"]}
    if currency := sizing["currency"]:
        command.say(" ".join(f"{name}: {money(each, currency)}." for name, each in amounts.items() if each is not None))
    command.warn(sizing["warnings"])


def public_link(path: str) -> str:
    return (settings.CASEBENCH_URL or "http://127.0.0.1:8000") + path
