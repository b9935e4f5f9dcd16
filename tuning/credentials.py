"""Keeps tokens and passwords out of what is printed or stored."""

import os
import re

#: The user and password of a URI.
LOGIN = re.compile(r"(?<=://)[^/\s]*@")
SECRET_NAME = re.compile(r"TOKEN$|PASSWORD|SECRET|API_?KEY")
#: A shorter value would blot out ordinary words and numbers.
SHORTEST = 6


def without_secrets(text: str) -> str:
    """`text` without any URI's login, or the value of a variable such as MLFLOW_TRACKING_TOKEN."""
    for name, value in os.environ.items():
        if SECRET_NAME.search(name) and len(value) >= SHORTEST:
            text = text.replace(value, "***")
    return LOGIN.sub("", text)
