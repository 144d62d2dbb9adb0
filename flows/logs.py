"""Keep a failed run's reason as the last line of its log."""

import logging

from prefect.exceptions import FailedRun


def hide_tracebacks_of_explained_failures() -> None:
    """Prefect follows a returned Failed state with a traceback of its own engine."""
    logging.getLogger("prefect.flow_runs").addFilter(_is_informative)


def _is_informative(record: logging.LogRecord) -> bool:
    return not (record.exc_info and isinstance(record.exc_info[1], FailedRun))
