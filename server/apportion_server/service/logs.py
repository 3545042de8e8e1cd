"""One JSON object a line, on standard error."""

import logging
import traceback
from typing import Any

from pythonjsonlogger.json import JsonFormatter


class _Formatter(JsonFormatter):
    def formatException(self, info: Any) -> str:  # noqa: N802 (the standard library's name)
        """Without its message, which may quote a caller's numbers or labels."""
        return "".join(traceback.format_tb(info[2])) + str(info[0].__name__)


def start_logging(level: str) -> None:
    handler = logging.StreamHandler()
    names = {"levelname": "level", "name": "logger"}
    handler.setFormatter(
        _Formatter("%(levelname)s %(name)s %(message)s", rename_fields=names, timestamp=True)
    )
    logging.basicConfig(level=logging.WARNING, handlers=[handler])
    logging.getLogger("apportion_server").setLevel(level.upper())
    logging.captureWarnings(True)
