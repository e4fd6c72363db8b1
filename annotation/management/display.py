from annotation.management import base

_COLLECTING = {"tasks": "Tasks", "judgments_per_task": "N"} | {
    name: name.title() for name in ("wanted", "usable", "leased", "annotators", "finished", "excluded")
}


def show_status(command: base.Command, status: base.Document) -> None:
    command.say(f"{status['title']} ({status['slug']}): {status['status']}")
    if status["simulated"]:
        command.say("This study holds simulated judgments.")
    columns = {"tasks": "Tasks", "usable": "Usable"} if status["status"] == "imported" else _COLLECTING
    command.table(
        ["Condition", *columns.values()],
        (
            [name, *("-" if row[column] is None else row[column] for column in columns)]
            for name, row in status["conditions"].items()
        ),
    )
    command.say("Judgments: {usable:,} usable, {excluded:,} excluded, {surplus:,} surplus.".format(**status))
    if status["status"] != "imported":
        command.say(f"Annotator link: {base.public_link(status['join_path'])}?participant=ID")
    if status["status"] == "draft":
        command.say(f"Next: casebench study open {status['slug']}")
