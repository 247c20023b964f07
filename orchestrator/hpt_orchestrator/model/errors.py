"""Errors whose message is written for the user. The CLI shows them with no traceback."""


class HptError(Exception):
    """Something that the user can mend."""


class InputError(HptError):
    """A study file, flag or request is wrong."""


class NoObjectiveError(InputError):
    """A study asks for something that needs an objective, and has none."""


class NotFoundError(HptError):
    """There is no such study or trial."""


class AlreadyRunningError(HptError):
    """The study has a live owner."""


class RunningElsewhereError(AlreadyRunningError):
    """It was running before this request, so the user may have meant another name."""


class ConflictError(HptError):
    """The request is well formed, but does not fit what is stored."""


class OtherStudyError(ConflictError):
    """The stored study of that name is a different one, so the user may want another name."""


class UnknownCallError(HptError):
    """The service is older than this client, and lacks the call."""


class TokenError(HptError):
    """A token is missing, wrong or expired."""


class ForbiddenError(HptError):
    """The token is good, but not for this."""


class UnavailableError(HptError):
    """The store or an orchestrator does not answer. Trying again may work."""


class LeaseLostError(UnavailableError):
    """Another orchestrator has taken the study over."""


class DiskFullError(UnavailableError):
    """The store has no room for a write."""


class StateLostError(HptError):
    """The store, or a study's folder, was deleted, moved or replaced while it was in use."""
