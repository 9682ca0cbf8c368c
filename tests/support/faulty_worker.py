"""Provide a `WorkerProcess` handler that crashes, hangs, raises or allocates memory on request."""

import os
import time
from pathlib import Path

from ml_core.common.errors import UserError
from ml_core.common.messages import Message

SEGFAULT_EXIT_CODE = 139
ALLOCATION_BYTES = 200 << 20
HANG_SECONDS = 60


def handle_request(request, channel):
    """Run the command that `request` names. Any other request returns the process id."""
    command, _, argument = request.partition(" ")
    match command:
        case "crash":
            os._exit(SEGFAULT_EXIT_CODE)
        case "raise":
            raise KeyError(argument)
        case "reject":
            raise UserError("{file}: {problem}", file=Path(argument), problem=Message("Too large."))
        case "report":
            channel.report_progress(Message("Step {name}", name=argument), 1, 2)
            channel.send_event("loss", 3, 0.5)
        case "allocate":
            buffer = b"x" * ALLOCATION_BYTES
            time.sleep(HANG_SECONDS)
            return str(len(buffer))
        case "hang":
            if argument:
                Path(argument).touch()
            time.sleep(HANG_SECONDS)
    return str(os.getpid())
