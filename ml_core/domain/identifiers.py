"""Normalise DOIs and ORCIDs."""

import re


def normalize_orcid(text: str) -> str:
    """Return the ORCID in `text` or a URL in the form 0000-0002-1825-0097, or "" if there is none."""
    regex_match = re.search(r"(\d{4})-?(\d{4})-?(\d{4})-?(\d{3}[\dX])", text.upper())
    return "-".join(regex_match.groups()) if regex_match else ""


def normalize_doi(text: str) -> str:
    """Return the DOI in `text` or a URL in lower case, or "" if there is none."""
    regex_match = re.search(r"10\.\d{4,9}/\S+", text.lower())
    return regex_match[0] if regex_match else ""
