"""Cutting containers' commands and environments, where people put credentials, from what a kubelet writes."""

import re

# How a quotation begins and ends. If its end was cut off, all the rest goes.
_QUOTATIONS = [
    re.compile(rf"({opening})(?:.*(?={closing})|.*)", re.DOTALL)
    for opening, closing in (
        (r"&Container\{(?:Name:[\w-]*,)?", r"\} start failed in pod "),  # older kubelets
        (r'command timed out: \\*"', r'" timed out after '),
        (r"Exec lifecycle hook \(\[", r"\]\) for Container "),
        (r"command '", r"' exited with "),
        (r'\b(?:cmd|execCommand)=\["', r'"\]'),
    )
]
_ENTRY = re.compile(r"^(?=[IWEF]\d{4} \d\d:\d\d:\d\d)", re.MULTILINE)


def redact_message(text: str) -> str:
    for quotation in _QUOTATIONS:
        text = quotation.sub(r"\1...", text)
    return text


def redact_log(tail: str) -> str:
    """The last lines of its log. What comes before the first whole entry may be the end of a quotation."""
    return "\n".join(redact_message(entry.rstrip("\n")) for entry in _ENTRY.split(tail)[1:])
