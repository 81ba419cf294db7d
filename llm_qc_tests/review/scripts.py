"""Scripted panels for the loopback server. They read prompts by pattern; none is a model."""

import re

AGREE = {"accept": True, "critique": "The report stands.", "cites": []}


def role_of(request):
    return re.match(r"You are ([\w-]+),", request.system)[1]


def is_proposal(request):
    return request.schema["title"] == "Proposal"


def section(request, name):
    found = re.search(rf"^<{name}>\n(.*?)\n</{name}>$", request.prompt, re.S | re.M)
    return found[1] if found else ""


def proposal(decision, summary="A scripted summary."):
    return {"decision": decision, "summary": summary}


def objection(*cites, critique="The evidence says otherwise."):
    return {"accept": False, "critique": critique, "cites": list(cites)}


def agreeable(request):
    return proposal("ACCEPT") if is_proposal(request) else AGREE


def careful(request, alarm="testnet"):
    """Acts on every finding that it is shown, and objects to log lines that match `alarm`."""
    if is_proposal(request):
        findings = section(request, "findings")
        if "] QUARANTINE" in findings or section(request, "cited_by_judges"):
            return proposal("QUARANTINE")
        return proposal("REPAIR_REQUIRED" if findings else "ACCEPT")
    cites = re.findall(r"^\[(\w+)\]", section(request, "findings_not_in_report"), re.M)
    if "Decision: ACCEPT" in section(request, "report"):
        cites += re.findall(rf"^\[(log:\d+)\].*(?:{alarm})", section(request, "log"), re.M)
    return objection(*cites) if cites else AGREE


def careful_except(role, answer):
    """`answer` may be a reply or a script."""

    def script(request):
        if role_of(request) != role:
            return careful(request)
        return answer(request) if callable(answer) else answer

    return script
