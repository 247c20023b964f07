"""Our errors as gRPC status codes, both ways."""

import grpc

from hpt_orchestrator.model import errors

ANSWERED = ("hpt-answered", "1")
"""Trailing metadata that tells an error of ours, such as a full disk, from a failed connection."""

_CODES: dict[type[errors.HptError], grpc.StatusCode] = {
    errors.InputError: grpc.StatusCode.INVALID_ARGUMENT,
    errors.NotFoundError: grpc.StatusCode.NOT_FOUND,
    errors.AlreadyRunningError: grpc.StatusCode.ALREADY_EXISTS,
    errors.ConflictError: grpc.StatusCode.FAILED_PRECONDITION,
    errors.UnknownCallError: grpc.StatusCode.UNIMPLEMENTED,
    errors.TokenError: grpc.StatusCode.UNAUTHENTICATED,
    errors.ForbiddenError: grpc.StatusCode.PERMISSION_DENIED,
    errors.UnavailableError: grpc.StatusCode.UNAVAILABLE,
}


def code_of(error: errors.HptError) -> grpc.StatusCode:
    known = (code for kind, code in _CODES.items() if isinstance(error, kind))
    return next(known, grpc.StatusCode.UNKNOWN)


def error_of(code: grpc.StatusCode, message: str) -> errors.HptError:
    return next((kind for kind, known in _CODES.items() if known is code), errors.HptError)(message)
