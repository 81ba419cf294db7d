"""Made-up audits. Each topic's text carries a marker, so that a test can see where it went."""

from datetime import UTC, datetime, timedelta

from llm_qc.audit.findings import Audit, Counts, Finding, LogDigest, LogLine, Note, Range
from llm_qc.core.times import Interval
from llm_qc.review.loop import Reviewer
from llm_qc.review.policy import Policy
from llm_qc.review.settings import ReviewSettings

START = datetime(2031, 3, 4, 5, tzinfo=UTC)
HOUR = Interval(start=START, end=START + timedelta(hours=1))
TOPICS = ("depth", "trades", "snapshot", "log")
POLICY = Policy.from_text("policy.md", "# Policy\n\n- policy-marker: no testnet data.\n")
MODEL = "anthropic:scripted"


def finding(topic, decision="QUARANTINE", number=1):
    first = 7_000_000 + 1000 * TOPICS.index(topic) + number
    return Finding(
        id=f"{topic[0].upper()}{number}",
        topic=topic,
        invariant=f"{topic}_rule",
        decision=decision,
        source=f"{topic}-file.json",
        evidence=f"{topic}-marker: ids from {first} are missing.",
        ranges=[Range(kind="update_id", first=first, last=first + 3, reason="lost")],
        remedy=f"Download the {topic} data again.",
    )


def audit(*findings, log=("INFO connected",)):
    lines = [
        LogLine(source="collector.log", line=number, time=START, text=text)
        for number, text in enumerate(log, start=1)
    ]
    return Audit(
        venue="binance-spot",
        symbol="ABCUSDT",
        interval=HOUR,
        counts=Counts(depth_events=36_000, level_changes=250_000, trades=800, tickers=4321),
        findings=list(findings),
        facts=[Note(topic=topic, text=f"{topic}-marker measured") for topic in TOPICS],
        limitations=[Note(topic=topic, text=f"{topic}-marker unchecked") for topic in TOPICS],
        verified=[HOUR],
        log=LogDigest(lines=lines),
    )


def review(audit, policy=POLICY, **settings):
    return Reviewer(ReviewSettings(**settings), policy).review(audit)
