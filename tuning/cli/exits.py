"""How a command ends."""

import io
import signal
import sys
import warnings
from collections.abc import Callable

from tightrope.tuning.credentials import without_secrets
from tightrope.tuning.errors import TightropeError

INTERRUPTED = 130


def run_command(command: Callable[[], object]) -> None:
    """Run it, with a message and an exit code in place of a traceback. SIGTERM acts as Ctrl-C."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="replace")
    warnings.formatwarning = lambda message, *_, **__: f"Warning: {message}\n"
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        command()
    except TightropeError as error:
        print(f"Error: {without_secrets(str(error))}", file=sys.stderr)
        sys.exit(error.exit_code)
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
    except SystemExit as ending:
        # Once started, Ray answers SIGTERM by exiting with its number.
        sys.exit(INTERRUPTED if ending.code == signal.SIGTERM else ending.code)
