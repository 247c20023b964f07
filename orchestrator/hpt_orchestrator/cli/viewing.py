"""`hpt ui` and `hpt report`."""


def ui() -> None:
    raise NotImplementedError


def report() -> None:
    raise NotImplementedError
