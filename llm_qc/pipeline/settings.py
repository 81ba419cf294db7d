"""Everything that a user can set about how data is judged."""

import posixpath
from collections.abc import Sequence
from os import PathLike, fspath
from typing import Annotated, Any, Self
from zoneinfo import ZoneInfo

from pydantic import BeforeValidator, Field, ValidationError, field_validator

from llm_qc.audit.findings import Terms
from llm_qc.capture.files import POLICY_NAME, Location, RawFile, one_file
from llm_qc.core.errors import InputError, explain
from llm_qc.core.times import SECOND
from llm_qc.review.loop import Reviewer
from llm_qc.review.policy import read_policy
from llm_qc.review.settings import ReviewSettings

MOST_BYTES = 1 << 20

PathText = Annotated[str, BeforeValidator(lambda p: fspath(p) if isinstance(p, PathLike) else p)]


class Settings(ReviewSettings, frozen=True, extra="forbid"):
    policy: PathText | None = None
    """A file of the team's data-quality policy, in prose."""
    accept_unproven: bool = False
    """Let a format with no ids or checksums pass, labelled unproven."""
    edge_tolerance_seconds: float = Field(default=5, ge=0, le=3600)
    log_timezone: str | None = None
    """For log times that name no zone, such as `Europe/London`. Unset means UTC, with a warning."""

    @field_validator("log_timezone")
    @classmethod
    def _is_a_zone(cls, zone: str | None) -> str | None:
        try:
            return zone and ZoneInfo(zone).key
        except (KeyError, ValueError, OSError):
            raise ValueError(f"{zone!r} is not a time zone such as Europe/London") from None

    @classmethod
    def load(cls, path: Location) -> Self:
        """From a YAML file. Paths in it are relative to that file."""
        import yaml

        file = one_file(path)
        try:
            settings = cls._checked(yaml.safe_load(file.text(MOST_BYTES)) or {}, file.url)
        except (yaml.YAMLError, RecursionError) as error:
            raise InputError(
                f"{file.url}: not valid YAML: {' '.join(str(error).split())}"
            ) from None

        def beside(name: str | None) -> str | None:
            if name is None or "://" in name or name.startswith("~"):
                return name
            return posixpath.join(posixpath.dirname(file.url), name)

        judges = [j.model_copy(update={"document": beside(j.document)}) for j in settings.judges]
        return settings.changed(policy=beside(settings.policy), judges=judges)

    def changed(self, **changes: Any) -> Self:
        """A copy with those of the changes that are not None."""
        given = {name: value for name, value in changes.items() if value is not None}
        return self._checked(dict(self) | given, "settings")

    @classmethod
    def _checked(cls, values: Any, origin: str) -> Self:
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            raise InputError(f"{origin}: {explain(error)}.") from None

    def with_policy_among(self, files: Sequence[RawFile]) -> Self:
        """A policy that lies with the data applies, unless one was set."""
        found = [file.url for file in files if POLICY_NAME.search(file.name)]
        if self.policy or not found:
            return self
        if len({read_policy(one_file(url)).model_dump_json() for url in found}) > 1:
            raise InputError(f"{found[0]} and {found[1]} are both policies. Choose with --policy.")
        return self.changed(policy=found[0])

    @property
    def terms(self) -> Terms:
        return Terms(round(self.edge_tolerance_seconds * SECOND), self.accept_unproven)

    def reviewer(self) -> Reviewer:
        return Reviewer(self, read_policy(one_file(self.policy)) if self.policy else None)
