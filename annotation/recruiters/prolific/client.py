"""Prolific's endpoints, with no policy. Whatever changes something there is sent once and never retried."""

from collections.abc import Mapping, Sequence
from itertools import count
from typing import Any

from annotation.recruiters.prolific import money, replies
from annotation.recruiters.prolific.replies import Page
from annotation.recruiters.prolific.transport import NoAnswerError, RefusedError, Transport, parsed

# The most that Prolific recommends for one request.
APPROVALS_AT_ONCE = 1000
BONUSES_AT_ONCE = 200
_API = "/api/v1"


class Client:
    def __init__(self, token: str = "", *, hurried: bool = False) -> None:
        self._http = Transport(token, hurried)

    def check_token(self) -> None:
        self._http.read(f"{_API}/users/me/")

    def entry_keys(self) -> list[dict[str, Any]]:
        return parsed(self._http.read("/.well-known/study/jwks.json"), replies.Keys).keys

    def workspace_of(self, project: str) -> str:
        return parsed(self._http.read(f"{_API}/projects/{project}/"), replies.Project).workspace

    def currency_of(self, workspace: str) -> str:
        return parsed(self._http.read(f"{_API}/workspaces/{workspace}/balance/"), replies.Balance).currency_code

    def filters(self) -> list[replies.Filter]:
        return parsed(self._http.read(f"{_API}/filters/"), Page[replies.Filter]).results

    def cost(self, reward: int, places: int) -> int:
        body = {"reward": reward, "total_available_places": places}
        response = self._http.repeatable("POST", f"{_API}/study-cost-calculator/", json=body)
        return round(parsed(response, replies.Cost).total_cost)

    def study(self, study: str) -> replies.Study:
        return parsed(self._http.read(f"{_API}/studies/{study}/"), replies.Study)

    def create_study(self, fields: Mapping[str, Any]) -> replies.Study:
        return parsed(self._http.once("POST", f"{_API}/studies/", json=fields), replies.Study)

    def change_study(self, study: str, fields: Mapping[str, Any]) -> None:
        self._http.once("PATCH", f"{_API}/studies/{study}/", json=fields)

    def delete_draft(self, study: str) -> None:
        self._http.once("DELETE", f"{_API}/studies/{study}/")

    def transition(self, study: str, action: str) -> None:
        self._http.once("POST", f"{_API}/studies/{study}/transition/", json={"action": action})

    def submission(self, submission: str) -> replies.Submission:
        return parsed(self._http.read(f"{_API}/submissions/{submission}/"), replies.Submission)

    def submissions(self, study: str) -> list[replies.Submission]:
        found: dict[str, replies.Submission] = {}
        # By number, so that the token never follows a link. Oldest first, so that arrivals do not shift the pages.
        for number in count(1):
            try:
                response = self._http.read(
                    f"{_API}/submissions/", study=study, ordering="started_at", page=number, page_size=100
                )
            except RefusedError as error:
                if error.status == 404 and number > 1:
                    break
                raise
            page, before = parsed(response, Page[replies.Submission]), len(found)
            found |= {submission.id: submission for submission in page.results}
            if not page.next or len(found) == before:
                break
        return list(found.values())

    def approve(self, submissions: Sequence[str]) -> None:
        self._http.once("POST", f"{_API}/submissions/bulk-approve/", json={"submission_ids": submissions})

    def request_return(self, submission: str, reason: str) -> None:
        body = {"request_return_reasons": [reason]}
        self._http.once("POST", f"{_API}/submissions/{submission}/request-return/", json=body)

    def reject(self, submission: str, category: str, message: str) -> None:
        body = {"action": "REJECT", "rejection_category": category, "message": message}
        self._http.once("POST", f"{_API}/submissions/{submission}/transition/", json=body)

    def set_up_bonuses(self, study: str, submissions: Sequence[str], cents: int) -> replies.Bonuses:
        """Prepare and price bonuses, without paying. Unlike every other amount, these are sent in pounds or dollars."""
        body = {"study_id": study, "csv_bonuses": "\n".join(f"{each},{money.decimal(cents)}" for each in submissions)}
        return parsed(self._http.once("POST", f"{_API}/submissions/bonus-payments/", json=body), replies.Bonuses)

    def pay_bonuses(self, bonuses: str) -> None:
        """Pay the bonuses that were set up. A second call pays them again."""
        self._http.once("POST", f"{_API}/bulk-bonus-payments/{bonuses}/pay/")

    def webhook_secrets(self, workspace: str) -> list[str]:
        response = self._http.read(f"{_API}/hooks/secrets/", workspace_id=workspace)
        return [secret.value for secret in parsed(response, Page[replies.Secret]).results]

    def replace_webhook_secret(self, workspace: str) -> str:
        response = self._http.once("POST", f"{_API}/hooks/secrets/", json={"workspace_id": workspace})
        return parsed(response, replies.Secret).value

    def subscriptions(self, workspace: str, *, enabled: bool) -> list[replies.Subscription]:
        response = self._http.read(f"{_API}/hooks/subscriptions/", workspace_id=workspace, is_enabled=enabled)
        return parsed(response, Page[replies.Subscription]).results

    def subscribe(self, workspace: str, event_type: str, url: str) -> None:
        body = {"workspace_id": workspace, "event_type": event_type, "target_url": url}
        response = self._http.once("POST", f"{_API}/hooks/subscriptions/", json=body)
        if not (secret := response.headers.get("X-Hook-Secret")):
            raise NoAnswerError("Prolific sent nothing to confirm the subscription with.")
        subscription = parsed(response, replies.Subscription)
        self._http.once("POST", f"{_API}/hooks/subscriptions/{subscription.id}/", json={"secret": secret})

    def unsubscribe(self, subscription: str) -> None:
        self._http.once("DELETE", f"{_API}/hooks/subscriptions/{subscription}/")
