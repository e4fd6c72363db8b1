"""A stand-in for Prolific on loopback, written from its OpenAPI description."""

import base64
import hmac
import json
import re
import secrets
import threading
import time
from collections import Counter
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import jwt
from cryptography.hazmat.primitives.asymmetric import rsa

TOKEN = "stand-in-token-0f3a"
SITE = "https://study.example.org"
PROJECT, WORKSPACE = "1" * 24, "2" * 24
FILTERS = {
    "current-country-of-residence": {"0": "United Kingdom", "1": "United States", "2": "Ireland"},
    "fluent-languages": {"19": "English", "26": "German"},
    "sex": {"0": "Male", "1": "Female"},
}
OFFERED = [
    *(
        {"filter_id": name, "type": "select", "data_type": "ChoiceID", "choices": each}
        for name, each in FILTERS.items()
    ),
    {"filter_id": "custom_blocklist", "type": "select", "data_type": "ParticipantID", "choices": {}},
    {"filter_id": "approval_rate", "type": "range", "data_type": "integer", "min": 0, "max": 100},
    {"filter_id": "age", "type": "range", "data_type": "integer", "min": 18, "max": 100},
]
TRANSITIONS = {
    ("UNPUBLISHED", "PUBLISH"): "ACTIVE",
    ("ACTIVE", "PAUSE"): "PAUSED",
    ("ACTIVE", "STOP"): "COMPLETED",
    ("PAUSED", "START"): "ACTIVE",
    ("PAUSED", "STOP"): "COMPLETED",
}


def new_id():
    return secrets.token_hex(12)


@cache
def private_key(name):
    return rsa.generate_private_key(65537, 2048)


def with_fee(cents):
    return round(cents * 4 / 3)


class HttpError(Exception):
    def __init__(self, status, detail=""):
        self.status, self.detail = status, detail


class StandIn:
    def __init__(self):
        self.studies, self.submissions, self.bulk_bonuses, self.subscriptions = {}, {}, {}, {}
        self.secret, self.key_id, self.currency = None, "first", "GBP"
        # Prolific may give fewer than were asked for.
        self.largest_page = 20
        self.approves_at_once = True
        self.rewards, self.requests, self.messages, self.faults = Counter(), [], [], []
        self.lock = threading.RLock()

    def fail(self, pattern, how, times=1):
        """`how` is a status, or "hang" or "drop" with " before" or " after" the effect, or a function to call first."""
        self.faults += [(pattern, how)] * times

    def calls(self, pattern):
        return sum(bool(re.search(pattern, request)) for request in self.requests)

    @property
    def study(self):
        (study,) = self.studies.values()
        return study

    def take_place(self, status="ACTIVE", study_id=None):
        submission = {
            "id": new_id(),
            "participant": new_id(),
            "study_id": study_id or self.study["id"],
            "status": status,
            "started_at": datetime.now(UTC).isoformat(),
            "completed_at": None,
            "entered_code": None,
            "return_requested": None,
            "bonus_payments": [],
        }
        self.submissions[submission["id"]] = submission
        return submission

    def enter_code(self, submission, code, minutes=10):
        ended = datetime.fromisoformat(submission["started_at"]) + timedelta(minutes=minutes)
        submission.update(status="AWAITING REVIEW", entered_code=code, completed_at=ended.isoformat())
        codes = self.studies[submission["study_id"]]["completion_codes"]
        if any(each["code"] == code and each["actions"][0]["action"] == "REQUEST_RETURN" for each in codes):
            submission["return_requested"] = ended.isoformat()

    def parameters(self, submission):
        names = {"PROLIFIC_PID": "participant", "STUDY_ID": "study_id", "SESSION_ID": "id"}
        return {name: submission[field] for name, field in names.items()}

    def entry_token(self, submission, age=0, key=None, **claims):
        issued = int(time.time()) - age
        payload = {
            "iss": "https://www.prolific.com",
            "iat": issued,
            "exp": issued + 120,
            "aud": f"{SITE}/join/museum/?STUDY_ID={submission['study_id']}",
            "sub": submission["id"],
            "prolific": self.parameters(submission) | {"workspace_id": WORKSPACE},
        }
        return jwt.encode(payload | claims, private_key(key or self.key_id), "RS256", {"kid": self.key_id})

    def event(self, submission):
        """The arguments of a POST that announces the submission's present status. It can be sent again and again."""
        news = {"event_type": "submission.status.change", "resource_id": submission["id"]}
        body = json.dumps(news | {"participant_id": submission["participant"], "status": submission["status"]})
        timestamp = str(int(time.time()))
        signature = base64.b64encode(hmac.digest(self.secret.encode(), (timestamp + body).encode(), "sha256"))
        headers = {
            "X-Prolific-Request-Timestamp": timestamp,
            "X-Prolific-Request-Signature": signature.decode(),
            "X-Event-ID": new_id(),
        }
        return {"data": body, "content_type": "application/json", "headers": headers}

    def answer(self, method, path, query, body):
        match method, path.removeprefix("/api/v1").strip("/").split("/"):
            case "GET", [".well-known", "study", "jwks.json"]:
                key = jwt.algorithms.RSAAlgorithm.to_jwk(private_key(self.key_id).public_key(), as_dict=True)
                return {"keys": [key | {"kid": self.key_id, "alg": "RS256", "use": "sig"}]}
            case "GET", ["users", "me"]:
                return {"id": new_id()}
            case "GET", ["projects", _]:
                return {"id": PROJECT, "workspace": WORKSPACE}
            case "GET", ["workspaces", _, "balance"]:
                return {"currency_code": self.currency}
            case "GET", ["filters"]:
                return {"results": OFFERED}
            case "POST", ["study-cost-calculator"]:
                return {"total_cost": with_fee(body["reward"] * body["total_available_places"])}
            case _, ["studies", *rest]:
                return self._studies(method, rest, body)
            case _, ["submissions", *rest]:
                return self._submissions(method, rest, query, body)
            case "POST", ["bulk-bonus-payments", bulk, "pay"]:
                for submission, cents in self.bulk_bonuses[bulk]:
                    submission["bonus_payments"].append(cents)
                return "The bonuses will be paid."
            case _, ["hooks", *rest]:
                return self._hooks(method, rest, query, body)
        raise HttpError(404)

    def _studies(self, method, path, body):
        _check_filters(body.get("filters") or [])
        if not path:
            codes = body["completion_codes"]
            actions = [action for code in codes for action in code["actions"]]
            _require(len({code["code"] for code in codes}) == len(codes), "Codes must be unique.")
            _require(all(each.get("return_reason") for each in actions if each["action"] == "REQUEST_RETURN"))
            study = {"project": PROJECT} | body | {"id": new_id(), "status": "UNPUBLISHED"}
            self.studies[study["id"]] = study
            return study
        study = _found(self.studies, path[0])
        if method == "POST":
            _require((study["status"], body["action"]) in TRANSITIONS, "That transition is not possible.")
            study["status"] = TRANSITIONS[study["status"], body["action"]]
        elif method == "DELETE":
            del self.studies[study["id"]]
        elif method == "PATCH":
            if study["status"] != "UNPUBLISHED":
                _require(list(body) == ["total_available_places"])
                _require(body["total_available_places"] >= study["total_available_places"], "Places can only grow.")
                study["status"] = "ACTIVE" if study["status"] == "COMPLETED" else study["status"]
            _require(not (study.get("filter_set_id") and body.get("filters")), "A filter set takes no more filters.")
            study.update(body)
        return study

    def _submissions(self, method, path, query, body):
        match method, path:
            case "GET", []:
                return self._page(query)
            case "GET", [submission]:
                return _found(self.submissions, submission)
            case "POST", ["bulk-approve"]:
                chosen = [_found(self.submissions, each) for each in body["submission_ids"]]
                _require(all(each["status"] == "AWAITING REVIEW" for each in chosen), "Not awaiting review.")
                for submission in chosen:
                    # Harsher than Prolific, so that a repeated call shows.
                    self.rewards[submission["id"]] += 1
                    if self.approves_at_once:
                        submission["status"] = "APPROVED"
                return "Bulk approval is in progress."
            case "POST", ["bonus-payments"]:
                rows = [line.split(",") for line in body["csv_bonuses"].splitlines()]
                bonuses = [(_found(self.submissions, each), round(float(amount) * 100)) for each, amount in rows]
                self.bulk_bonuses[bulk := new_id()] = bonuses
                amount = sum(cents for _, cents in bonuses)
                return {"id": bulk, "amount": amount, "total_amount": with_fee(amount)}
            case "POST", [submission, "request-return"]:
                self.messages += body["request_return_reasons"]
                self.submissions[submission]["return_requested"] = datetime.now(UTC).isoformat()
                return self.submissions[submission]
            case "POST", [submission, "transition"]:
                _require(body["action"] == "REJECT" and len(body["message"]) >= 100)
                self.submissions[submission].update(status="REJECTED", category=body["rejection_category"])
                return self.submissions[submission]
        raise HttpError(404)

    def _page(self, query):
        rows = [each for each in self.submissions.values() if each["study_id"] == query["study"]]
        size, number = min(int(query.get("page_size", 20)), self.largest_page), int(query.get("page", 1))
        page = rows[(number - 1) * size : number * size]
        if number > 1 and not page:
            raise HttpError(404)
        shared = ("id", "status", "started_at", "completed_at", "return_requested")
        results = [
            {name: row[name] for name in shared}
            | {"participant_id": row["participant"], "study_code": row["entered_code"]}
            for row in page
        ]
        following = f"{self.url}/api/v1/submissions/?page={number + 1}" if number * size < len(rows) else None
        return {"results": results, "_links": {"next": {"href": following}}}

    def _hooks(self, method, path, query, body):
        match method, path:
            case "GET", ["secrets"]:
                return {"results": [{"value": self.secret}] if self.secret else []}
            case "POST", ["secrets"]:
                self.secret = secrets.token_urlsafe(32)
                return {"value": self.secret}
            case "GET", ["subscriptions"]:
                enabled = query.get("is_enabled", "true") == "true"
                return {"results": [each for each in self.subscriptions.values() if each["is_enabled"] == enabled]}
            case "POST", ["subscriptions"]:
                _require(self.secret and body["workspace_id"] == WORKSPACE)
                subscription = body | {"id": new_id(), "is_enabled": False}
                self.subscriptions[subscription["id"]] = subscription
                return subscription, {"X-Hook-Secret": subscription["id"][::-1]}
            case "POST", ["subscriptions", subscription]:
                _require(body["secret"] == subscription[::-1])
                self.subscriptions[subscription]["is_enabled"] = True
                return self.subscriptions[subscription]
            case "DELETE", ["subscriptions", subscription]:
                return self.subscriptions.pop(subscription)
        raise HttpError(404)


def _require(condition, detail="The request is not valid."):
    if not condition:
        raise HttpError(400, detail)


def _check_filters(filters):
    for given in filters:
        if given["filter_id"] in ("and", "or"):
            _check_filters(given["selected_filters"])
            continue
        offer = next((each for each in OFFERED if each["filter_id"] == given["filter_id"]), None)
        _require(offer, "No such filter.")
        if offer["type"] == "range":
            bounds = [bound for bound in given["selected_range"].values() if bound is not None]
            _require(bounds and all(isinstance(bound, int) for bound in bounds), "The bounds must be integers.")
        elif offer["data_type"] == "ChoiceID":
            _require(set(given["selected_values"]) <= set(offer["choices"]), "No such choice.")


def _found(table, key):
    if key not in table:
        raise HttpError(404, f"Nothing has the id {key}.")
    return table[key]


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        prolific, url = self.server.prolific, urlsplit(self.path)
        request = f"{self.command} {self.path}"
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        with prolific.lock:
            prolific.requests.append(request)
            fault = next((each for each in prolific.faults if re.search(each[0], request)), None)
            if fault:
                prolific.faults.remove(fault)
        how = fault[1] if fault else None
        if callable(how):
            how = how()
        status, reply = 200, None
        try:
            if isinstance(how, int):
                raise HttpError(how, f"A fault in {request} with {self.headers['Authorization']}.")
            if url.path.startswith("/api/") and self.headers["Authorization"] != f"Token {TOKEN}":
                raise HttpError(401)
            if how not in ("hang before", "drop before"):
                with prolific.lock:
                    reply = prolific.answer(self.command, url.path, dict(parse_qsl(url.query)), body)
        except HttpError as error:
            status, reply = error.status, {"error": {"status": error.status, "title": "Error", "detail": error.detail}}
        if how in ("hang before", "hang after"):
            # Until the caller gives up.
            self.rfile.read(1)
        elif how not in ("drop before", "drop after"):
            self._send(status, *(reply if isinstance(reply, tuple) else (reply, {})))

    do_POST = do_PATCH = do_DELETE = do_GET

    def _send(self, status, reply, headers):
        content = json.dumps(reply).encode()
        with suppress(ConnectionError):
            self.send_response(status)
            for name, value in (headers | {"Content-Length": len(content)}).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(content)

    def log_message(self, *_):
        pass


@contextmanager
def stand_in():
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.prolific = StandIn()
        server.prolific.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server.prolific
        finally:
            server.shutdown()
