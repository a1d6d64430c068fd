"""A stateful stand-in for MTurk's requester API and its workers' site, written from botocore's model
and the documented limits, which botocore itself does not check."""

import html
import json
import re
import time
from collections import Counter
from decimal import Decimal
from itertools import count
from urllib.parse import parse_qsl, urlencode, urlsplit
from xml.sax.saxutils import escape

from defusedxml import ElementTree

from tests.support.stand_in import Refusal, StandIn

SCHEMAS = "http://mechanicalturk.amazonaws.com/AWSMechanicalTurkDataSchemas/"
_QUESTION = f"{{{SCHEMAS}2011-11-11/HTMLQuestion.xsd}}"
_PAGE = 3  # fewer than asked for, so that every listing is paged


def refusal(code, message="Refused."):
    return Refusal(400, {"__type": "RequestError", "Message": message, "TurkErrorCode": code})


def require(condition, message, code="AWS.MechanicalTurk.ParameterValidationError"):
    if not condition:
        raise refusal(code, message)


class MTurk(StandIn):
    STATE = ("hits", "assignments", "tokens", "received")

    def __init__(self):
        super().__init__()
        self.hits, self.assignments = {}, {}
        self.tokens = {}  # clear it to let 24 hours pass
        self.received = Counter()  # dollars, by worker
        self._ids = count(1)

    # What workers do.

    def page(self, hit):
        return ElementTree.fromstring(self.hits[hit]["Question"]).findtext(f"{_QUESTION}HTMLContent")

    def _taken(self, hit, *statuses):
        return [
            each
            for each in self.assignments.values()
            if each["HITId"] == hit and (not statuses or each["AssignmentStatus"] in statuses)
        ]

    def accept(self, hit, worker):
        taken = self._taken(hit)
        assert self.hits[hit]["Expiration"] > time.time() and len(taken) < self.hits[hit]["MaxAssignments"]
        assert worker not in [each["WorkerId"] for each in taken]
        key = f"3ASSIGNMENT{next(self._ids):08d}"
        self.assignments[key] = {
            "AssignmentId": key,
            "WorkerId": worker,
            "HITId": hit,
            "AssignmentStatus": "Accepted",
            "AcceptTime": time.time(),
        }
        return key

    def link(self, hit, assignment="ASSIGNMENT_ID_NOT_AVAILABLE"):
        """The page that holds the HIT in a sandboxed frame."""
        return f"{self.url}/frame?" + urlencode({"hitId": hit, "assignmentId": assignment})

    def submit(self, assignment, fields):
        answers = "".join(
            f"<Answer><QuestionIdentifier>{escape(name)}</QuestionIdentifier>"
            f"<FreeText>{escape(value)}</FreeText></Answer>"
            for name, value in fields.items()
        )
        found = self.assignments[assignment]
        found.update(
            AssignmentStatus="Submitted",
            SubmitTime=time.time(),
            AutoApprovalTime=time.time() + self.hits[found["HITId"]]["AutoApprovalDelayInSeconds"],
            Answer='<?xml version="1.0" encoding="ASCII"?>'
            f'<QuestionFormAnswers xmlns="{SCHEMAS}2005-10-01/QuestionFormAnswers.xsd">{answers}'
            "</QuestionFormAnswers>",
        )

    def _site(self, request, body):
        path, query = urlsplit(request.path).path, dict(parse_qsl(urlsplit(request.path).query))
        if path == "/frame":
            source = html.escape("/question?" + urlencode({**query, "turkSubmitTo": f"{self.url}/"}))
            return 200, (
                f'<iframe src="{source}" sandbox="allow-forms allow-scripts allow-same-origin" '
                'style="width:98vw;height:95vh"></iframe>'
            )
        if path == "/question":
            return 200, self.page(query["hitId"])
        fields = dict(parse_qsl(body.decode()))
        assignment = self.assignments.get(fields.pop("assignmentId", None), {})
        if path != "/mturk/externalSubmit" or assignment.get("AssignmentStatus") != "Accepted" or not fields:
            return 400, "<p>There was a problem submitting your results.</p>"
        self.submit(assignment["AssignmentId"], fields)
        return 200, "<p>Your results have been submitted.</p>"

    # The API.

    def name(self, request):
        return request.headers.get("X-Amz-Target", "site").removeprefix("MTurkRequesterServiceV20170117.")

    def act(self, request, body):
        if self.name(request) == "site":
            return self._site(request, body)
        assert "/us-east-1/mturk-requester/aws4_request" in request.headers["Authorization"]
        return 200, getattr(self, self.name(request))(json.loads(body))

    def _listed(self, name, rows, data):
        require(1 <= data.get("MaxResults", 10) <= 100, "MaxResults")
        start = int(data.get("NextToken", 0))
        page = rows[start : start + _PAGE]
        return {name: page, "NumResults": len(page)} | ({"NextToken": str(start + _PAGE)} if page else {})

    def _hit(self, key):
        require(key in self.hits, f"Hit {key} does not exist.", "AWS.MechanicalTurk.HITDoesNotExist")
        return self.hits[key] | {"NumberOfAssignmentsPending": len(self._taken(key, "Accepted"))}

    def CreateHIT(self, data):
        for key, most in {"Title": 128, "Description": 2000, "RequesterAnnotation": 255}.items():
            require(0 < len(data[key]) <= most, key)
        require(len(data["Question"].encode()) <= 65_535, "Question is too long.")
        require(all(ord(letter) < 0x10000 for letter in json.dumps(data, ensure_ascii=False)), "4-byte UTF-8")
        require(ElementTree.fromstring(data["Question"]).tag == f"{_QUESTION}HTMLQuestion", "Question")
        require(re.fullmatch(r"\d+(\.\d\d?)?", data["Reward"]), "Reward")
        for key in ("LifetimeInSeconds", "AssignmentDurationInSeconds"):
            require(30 <= data[key] <= 31_536_000, key)
        require(0 <= data.setdefault("AutoApprovalDelayInSeconds", 2_592_000) <= 2_592_000, "AutoApproval")
        require(len(data.get("QualificationRequirements", [])) <= 10, "QualificationRequirements")
        token = data["UniqueRequestToken"]
        require(len(token) <= 64, "UniqueRequestToken")
        message = f'The HIT with ID "{self.tokens.get(token)}" already exists.'
        require(token not in self.tokens, message, "AWS.MechanicalTurk.HitAlreadyExists")
        key = self.tokens[token] = f"3HIT{next(self._ids):08d}"
        self.hits[key] = {**data, "HITId": key, "Expiration": time.time() + data["LifetimeInSeconds"]}
        return {"HIT": self._hit(key)}

    def GetHIT(self, data):
        return {"HIT": self._hit(data["HITId"])}

    def ListHITs(self, data):
        return self._listed("HITs", [self._hit(key) for key in self.hits], data)

    def UpdateExpirationForHIT(self, data):
        self.hits[self._hit(data["HITId"])["HITId"]]["Expiration"] = max(data["ExpireAt"], time.time() - 1)
        return {}

    def ListAssignmentsForHIT(self, data):
        rows = self._taken(self._hit(data["HITId"])["HITId"], "Submitted", "Approved", "Rejected")
        return self._listed("Assignments", rows, data)

    def _review(self, data, status):
        assignment = self.assignments[data["AssignmentId"]]
        state = "AWS.MechanicalTurk.InvalidAssignmentState"
        require(assignment["AssignmentStatus"] == "Submitted", "The assignment is not Submitted.", state)
        assignment.update(AssignmentStatus=status, RequesterFeedback=data.get("RequesterFeedback", ""))
        return assignment

    def ApproveAssignment(self, data):
        assignment = self._review(data, "Approved")
        self.received[assignment["WorkerId"]] += Decimal(self.hits[assignment["HITId"]]["Reward"])
        return {}

    def RejectAssignment(self, data):
        require(data.get("RequesterFeedback"), "RequesterFeedback")
        self._review(data, "Rejected")
        return {}
