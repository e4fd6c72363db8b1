from argparse import SUPPRESS, ArgumentParser
from typing import Any

from analysis.common.errors import InputError
from annotation.management import base
from annotation.management.status import public_link
from annotation.models import ProlificListing
from annotation.recruiters.prolific import (
    account,
    drafts,
    filters,
    ledger,
    listings,
    overview,
    quotes,
    reconciliation,
    recruitment,
    review,
    sync,
    webhook,
)
from annotation.studies import lifecycle
from annotation.team import audit

_SOMEONE = "a-3f9c01b27d44"
_ACTIONS = {
    "status": ("Show the link, the codes, the submissions and the payments.", ""),
    "token": ("Store the API token, read from a prompt or from standard input.", "< token.txt"),
    "draft": ("Create the draft on Prolific, or change it.", "--reward 2.50 --minutes 15"),
    "link": ("Use a study that was made on Prolific by hand.", "60d9aadeb86739de712faee0"),
    "publish": ("Start recruiting. Spends money.", "--confirm 333.33"),
    "pause": ("Pause recruitment on Prolific.", ""),
    "start": ("Resume recruitment on Prolific.", ""),
    "stop": ("End recruitment on Prolific.", ""),
    "places": ("Raise the number of places. Spends money.", "--total 110 --confirm 33.33"),
    "sync": ("Read the submissions now.", ""),
    "webhook": ("Have Prolific announce changes as they happen.", ""),
    "approve": ("Pay everyone who finished, or those named. Spends money.", "--confirm 333.33"),
    "bonus": ("Pay a bonus to those named, or to all. Spends money.", f"{_SOMEONE} --amount 0.50 --reason overtime"),
    "return": ("Ask someone to return their submission.", f"{_SOMEONE} --reason 'Did not finish the study'"),
    "reject": ("Refuse to pay someone.", f'{_SOMEONE} --ground attention --reason "$(cat message.txt)"'),
    "settle": ("Record what Prolific shows of a payment whose outcome is unknown.", "3 --paid"),
}
_PLACES = base.bounded(int, 1, drafts.MOST_PLACES)


class Command(base.Command):
    example = "prolific status museum"

    def add_arguments(self, parser: ArgumentParser) -> None:
        actions = parser.add_subparsers(dest="action", required=True, metavar="ACTION")
        for name, (summary, more) in _ACTIONS.items():
            action = base.add_subcommand(actions, name, summary, f"prolific {name} museum {more}")
            action.add_argument("slug", metavar="SLUG")
            _add_options(action, name)
            if name in ledger.Kind.values:
                action.add_argument("--confirm", metavar="AMOUNT", help="the amount that is shown without this option")

    def run(self, **options: Any) -> base.Document:
        self.action = options["action"]
        listing = listings.of(lifecycle.find(options["slug"]))
        if self.action not in ledger.Kind.values:
            _act(listing, options)
            return overview.status(listing, public_link(""))
        quote = _quote(listing, options)
        if options["confirm"] is None:
            return overview.quoted(quote)
        return overview.quoted(quote, quotes.pay(quote, options["confirm"], audit.COMMAND_LINE))

    def show(self, document: base.Document) -> None:
        if self.action in ledger.Kind.values:
            self._show_quote(document)
        else:
            self._show_status(document)

    def _show_quote(self, quote: base.Document) -> None:
        self.say(f"{quote['summary']}: {quote['currency']} {quote['amount']} with fees and tax.")
        for note in quote["notes"]:
            self.say(note)
        if quote["payment"]:
            self.say(f"Prolific accepted this as payment {quote['payment']}.")
        else:
            self.say(f"Nothing is spent yet. To go ahead, repeat the command with --confirm {quote['confirm']}")

    def _show_status(self, status: base.Document) -> None:
        state = (status["status"] or "linked").lower() if status["prolific_study_id"] else "not there yet"
        self.say(f"{status['slug']} on Prolific: {state}. API token: {'stored' if status['has_token'] else 'none'}.")
        self.say(f"Places: {status['places'] or 'none known'}. More needed: {status['places_needed']}.")
        if self.action in ("status", "draft") and status["filters"] is not None:
            self.say(f"Filters when the draft was last saved: {', '.join(status['filters']) or 'none'}.")
        if counts := ", ".join(f"{count} {name.lower()}" for name, count in status["counts"].items()):
            self.say(f"Submissions: {counts}. Due for approval: {status['due']}.")
        if self.action in ("status", "link"):
            self.say(f"Study link: {status['study_url']}")
            rows = [
                (row["outcome"], row["code"], "review, pay" if row["paid"] else "return") for row in status["codes"]
            ]
            self.table(("Outcome", "Code", "On Prolific"), rows)
        if self.action == "status" and status["submissions"]:
            self.table(("Annotator", "Prolific", "Run", "Bonus", "Note"), map(_submission_row, status["submissions"]))
        if self.action in ("status", "settle") and status["payments"]:
            names = ("number", "summary", "amount", "state")
            rows_paid = ([row[name] for name in names] for row in status["payments"])
            self.table(("Payment", "For", status["currency"], "State"), rows_paid)
        self.warn(status["warnings"])


def _submission_row(row: base.Document) -> tuple[str, ...]:
    notes = [name.replace("_", " ") for name in ("due", "approving", "return_requested", "excluded") if row[name]]
    return row["annotator"], row["status"].lower(), row["run"] or "none", row["bonus"], ", ".join(notes)


def _add_options(parser: ArgumentParser, action: str) -> None:
    add = parser.add_argument
    match action:
        case "token":
            add("--remove", action="store_true", help="delete the stored token")
            # Or argparse would repeat, in its complaint, a token that was given as an argument.
            add("stray", nargs="*", help=SUPPRESS)
        case "draft":
            add("--reward", metavar="AMOUNT", help="in pounds or dollars")
            add("--minutes", help="the estimated time")
            add("--places", type=_PLACES, help="default for a new draft: as many as the study needs")
            add("--countries", nargs="*", metavar="NAME", help="of residence, as Prolific spells them")
            add("--languages", nargs="*", metavar="NAME", help="fluent in any of these")
            add("--min-approval-rate", metavar="PERCENT")
            summary = "any of Prolific's, such as age=18..40 or 'sex=Female; Male'; ID= removes it; repeatable"
            add("--filter", "--filters", dest="filters", action="append", metavar="ID=VALUE", help=summary)
        case "link":
            add("id", metavar="PROLIFIC_STUDY_ID")
        case "places":
            add("--total", type=_PLACES, help="the new total; default: as many as the study needs")
        case "approve":
            add("annotators", nargs="*", metavar="ANNOTATOR", help="pseudonyms; default: everyone who finished")
        case "bonus":
            add("annotators", nargs="*", metavar="ANNOTATOR", help="pseudonyms")
            add("--all", action="store_true", help="everyone who finished")
            add("--amount", required=True, help="for each, in pounds or dollars")
            add("--reason", required=True, help="nobody is paid twice for one reason")
        case "return" | "reject":
            add("annotator", metavar="ANNOTATOR", help="a pseudonym")
            add("--reason", required=True, help="sent to the participant")
            if action == "reject":
                add("--ground", required=True, choices=review.GROUNDS)
        case "settle":
            add("number", type=base.bounded(int, 1, 10**6), metavar="PAYMENT", help="its number")
            outcome = parser.add_mutually_exclusive_group(required=True)
            outcome.add_argument("--paid", action="store_true", help="it went through")
            outcome.add_argument("--not-paid", action="store_true", help="it did not, and may be sent again")


def _act(listing: ProlificListing, options: dict[str, Any]) -> None:
    actor = audit.COMMAND_LINE
    match action := options["action"]:
        case "token" if options["stray"]:
            raise InputError("The token is never an argument, which others can see. Give it at the prompt or on stdin.")
        case "token" if options["remove"]:
            account.remove_token(listing, actor)
        case "token":
            account.store_token(listing, base.read_secret("Prolific API token: "), actor)
        case "draft":
            changes = {name: options[name] for name in drafts.CHANGEABLE if options[name] is not None}
            if "filters" in changes:
                changes["filters"] = filters.from_lines(changes["filters"])
            drafts.save(listing, changes, options["places"], actor)
        case "link":
            account.link(listing, options["id"], actor)
        case "sync":
            sync.run(listing)
        case "webhook":
            webhook.subscribe(listing, actor)
        case "return":
            review.request_return(listing, options["annotator"], options["reason"], actor)
        case "reject":
            review.reject(listing, options["annotator"], options["ground"], options["reason"], actor)
        case "settle":
            reconciliation.settle(listing, options["number"], actor, paid=options["paid"])
        case _ if action in recruitment.ACTIONS:
            recruitment.change(listing, action, actor)


def _quote(listing: ProlificListing, options: dict[str, Any]) -> ledger.Quote:
    match options["action"]:
        case "publish":
            return quotes.publish(listing)
        case "places":
            return quotes.add_places(listing, options["total"])
        case "approve":
            return quotes.approve(listing, options["annotators"])
    if options["all"] == bool(options["annotators"]):
        raise InputError("Say who gets the bonus: either pseudonyms, or --all.")
    return quotes.bonus(listing, options["annotators"], options["amount"], options["reason"])
