"""One call for each quarantine. A call that fails waits in the store, and the sensor repeats it."""

import json
from datetime import UTC, datetime, timedelta
from hashlib import sha256
from logging import Logger
from typing import Any

from pydantic import BaseModel

from llm_qc.core.names import Partition
from llm_qc.core.times import Time
from llm_qc.defs.records import Records
from llm_qc.review.report import Report
from llm_qc.store.reader import Store

TIMEOUT_SECONDS = 5
RETRY_AFTER = timedelta(minutes=1)
MOST_RETRIES_AT_ONCE = 5
REPORT_FIELDS = {
    "venue",
    "symbol",
    "interval",
    "decision",
    "summary",
    "violated_invariants",
    "affected_ranges",
    "recommended_actions",
}


class Alert(BaseModel, frozen=True):
    id: str
    tried: Time
    body: dict[str, Any]


class Webhook:
    def __init__(self, url: str, store: Store, log: Logger) -> None:
        self._url = url
        self._log = log
        self._unsent = Records(store, "alerts/unsent", Alert)
        self._sent = Records(store, "alerts/sent", Alert)

    def announce(self, partition: Partition, report: Report) -> None:
        """Calls, unless these faults of this partition were announced before."""
        # Not the verdict's digest: a neighbour's arrival changes that, and the fault is the same.
        invariants = sorted({violation.invariant for violation in report.violated_invariants})
        ids = sorted((r.kind, r.first) for r in report.affected_ranges if r.kind != "time")
        alert_id = sha256(json.dumps([partition.key, invariants, ids]).encode()).hexdigest()[:32]
        body = {"id": alert_id, "text": f"llm-qc quarantined {partition.key}"}
        body |= {"partition": partition.key} | report.model_dump(mode="json", include=REPORT_FIELDS)
        alert = Alert(id=alert_id, tried=datetime.now(UTC), body=body)
        if self._unsent.add(alert.id, alert):
            self._deliver(alert)

    def retry(self, now: datetime) -> None:
        waiting = [alert for alert in self._unsent.all() if now - alert.tried >= RETRY_AFTER]
        for alert in sorted(waiting, key=lambda alert: alert.tried)[:MOST_RETRIES_AT_ONCE]:
            self._unsent.put(alert.id, alert.model_copy(update={"tried": now}))
            if not self._deliver(alert):
                break

    def _deliver(self, alert: Alert) -> bool:
        if self._sent.get(alert.id) is None:
            if failure := self._post(alert):
                self._log.warning(f"The webhook failed ({failure}). The sensor will call it again.")
                return False
            self._sent.put(alert.id, alert)
        self._unsent.remove(alert.id)
        return True

    def _post(self, alert: Alert) -> str | None:
        """What went wrong, in words that leave out the URL, which is often a secret."""
        import requests

        try:
            with requests.post(
                self._url,
                json=alert.body,
                headers={"Idempotency-Key": alert.id},
                timeout=TIMEOUT_SECONDS,
                allow_redirects=False,  # A redirected POST turns into a GET, and loses the alert.
                stream=True,
            ) as reply:
                return None if 200 <= reply.status_code < 300 else f"HTTP {reply.status_code}"
        except requests.RequestException as error:
            return type(error).__name__
