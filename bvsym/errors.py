"""Errors that are reported as one message, without a traceback."""


class InputError(ValueError):
    """An invalid argument, an unreadable file or input past a limit, with its cause and position."""


class MissingExtraError(InputError):
    """A feature requires `package`, which the optional dependency group `extra` installs."""

    def __init__(self, feature: str, package: str, extra: str) -> None:
        super().__init__(feature, package, extra)

    def __str__(self) -> str:
        feature, package, extra = self.args
        return f"{feature} requires {package}: run pip install '.[{extra}]' in a clone of bvsym"


class WorkerError(RuntimeError):
    """A worker process or a cluster failed for a reason that is unrelated to the input."""
