"""Keeps tokens and passwords out of what is printed or stored."""

import os
import re

#: The two places in a URI where a password may stand.
LOGIN, QUERY = re.compile(r"(?<=://)\S*@"), re.compile(r"(://[^\s?]*)\?\S*")
SECRET_NAME = re.compile(r"TOKEN$|PASSWORD|SECRET|API_?KEY")
#: A shorter value would blot out ordinary words and numbers.
SHORTEST = 6


def without_secrets(text: str) -> str:
    """`text` without any URI's login or query, or the value of a variable such as a token."""
    for name, value in os.environ.items():
        if SECRET_NAME.search(name) and len(value) >= SHORTEST:
            text = text.replace(value, "***")
    return QUERY.sub(r"\1", LOGIN.sub("", text))
