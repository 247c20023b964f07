# Generated from protos/hpt/v1/study.proto by `make protos`. Do not edit.
# mypy: disable-error-code=type-arg
import datetime

from google.protobuf import timestamp_pb2 as _timestamp_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class StudyState(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    STUDY_STATE_UNSPECIFIED: _ClassVar[StudyState]
    STUDY_STATE_RUNNING: _ClassVar[StudyState]
    STUDY_STATE_INTERRUPTED: _ClassVar[StudyState]
    STUDY_STATE_SUCCEEDED: _ClassVar[StudyState]
    STUDY_STATE_FAILED: _ClassVar[StudyState]
    STUDY_STATE_STOPPED: _ClassVar[StudyState]

class TrialState(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    TRIAL_STATE_UNSPECIFIED: _ClassVar[TrialState]
    TRIAL_STATE_PENDING: _ClassVar[TrialState]
    TRIAL_STATE_RUNNING: _ClassVar[TrialState]
    TRIAL_STATE_SUCCEEDED: _ClassVar[TrialState]
    TRIAL_STATE_PRUNED: _ClassVar[TrialState]
    TRIAL_STATE_FAILED: _ClassVar[TrialState]
    TRIAL_STATE_STOPPED: _ClassVar[TrialState]
    TRIAL_STATE_PAUSED: _ClassVar[TrialState]
STUDY_STATE_UNSPECIFIED: StudyState
STUDY_STATE_RUNNING: StudyState
STUDY_STATE_INTERRUPTED: StudyState
STUDY_STATE_SUCCEEDED: StudyState
STUDY_STATE_FAILED: StudyState
STUDY_STATE_STOPPED: StudyState
TRIAL_STATE_UNSPECIFIED: TrialState
TRIAL_STATE_PENDING: TrialState
TRIAL_STATE_RUNNING: TrialState
TRIAL_STATE_SUCCEEDED: TrialState
TRIAL_STATE_PRUNED: TrialState
TRIAL_STATE_FAILED: TrialState
TRIAL_STATE_STOPPED: TrialState
TRIAL_STATE_PAUSED: TrialState

class Reason(_message.Message):
    __slots__ = ("code", "message", "log_tail")
    CODE_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    LOG_TAIL_FIELD_NUMBER: _ClassVar[int]
    code: str
    message: str
    log_tail: str
    def __init__(self, code: _Optional[str] = ..., message: _Optional[str] = ..., log_tail: _Optional[str] = ...) -> None: ...

class Parameter(_message.Message):
    __slots__ = ("name", "int_value", "float_value", "string_value", "bool_value", "json_value")
    NAME_FIELD_NUMBER: _ClassVar[int]
    INT_VALUE_FIELD_NUMBER: _ClassVar[int]
    FLOAT_VALUE_FIELD_NUMBER: _ClassVar[int]
    STRING_VALUE_FIELD_NUMBER: _ClassVar[int]
    BOOL_VALUE_FIELD_NUMBER: _ClassVar[int]
    JSON_VALUE_FIELD_NUMBER: _ClassVar[int]
    name: str
    int_value: int
    float_value: float
    string_value: str
    bool_value: bool
    json_value: str
    def __init__(self, name: _Optional[str] = ..., int_value: _Optional[int] = ..., float_value: _Optional[float] = ..., string_value: _Optional[str] = ..., bool_value: _Optional[bool] = ..., json_value: _Optional[str] = ...) -> None: ...

class Objective(_message.Message):
    __slots__ = ("metric", "goal", "use")
    METRIC_FIELD_NUMBER: _ClassVar[int]
    GOAL_FIELD_NUMBER: _ClassVar[int]
    USE_FIELD_NUMBER: _ClassVar[int]
    metric: str
    goal: str
    use: str
    def __init__(self, metric: _Optional[str] = ..., goal: _Optional[str] = ..., use: _Optional[str] = ...) -> None: ...

class Study(_message.Message):
    __slots__ = ("name", "state", "reason", "spec_json", "objectives", "planned_trials", "parallel", "trial_counts", "best_trial", "max_step", "address", "create_time", "end_time", "served", "best_values", "gpus_per_trial", "best_warnings", "run_seconds", "version", "file", "dir", "namespace", "owner", "reference")
    class TrialCountsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: int
        def __init__(self, key: _Optional[str] = ..., value: _Optional[int] = ...) -> None: ...
    NAME_FIELD_NUMBER: _ClassVar[int]
    STATE_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    SPEC_JSON_FIELD_NUMBER: _ClassVar[int]
    OBJECTIVES_FIELD_NUMBER: _ClassVar[int]
    PLANNED_TRIALS_FIELD_NUMBER: _ClassVar[int]
    PARALLEL_FIELD_NUMBER: _ClassVar[int]
    TRIAL_COUNTS_FIELD_NUMBER: _ClassVar[int]
    BEST_TRIAL_FIELD_NUMBER: _ClassVar[int]
    MAX_STEP_FIELD_NUMBER: _ClassVar[int]
    ADDRESS_FIELD_NUMBER: _ClassVar[int]
    CREATE_TIME_FIELD_NUMBER: _ClassVar[int]
    END_TIME_FIELD_NUMBER: _ClassVar[int]
    SERVED_FIELD_NUMBER: _ClassVar[int]
    BEST_VALUES_FIELD_NUMBER: _ClassVar[int]
    GPUS_PER_TRIAL_FIELD_NUMBER: _ClassVar[int]
    BEST_WARNINGS_FIELD_NUMBER: _ClassVar[int]
    RUN_SECONDS_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    FILE_FIELD_NUMBER: _ClassVar[int]
    DIR_FIELD_NUMBER: _ClassVar[int]
    NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    OWNER_FIELD_NUMBER: _ClassVar[int]
    REFERENCE_FIELD_NUMBER: _ClassVar[int]
    name: str
    state: StudyState
    reason: Reason
    spec_json: str
    objectives: _containers.RepeatedCompositeFieldContainer[Objective]
    planned_trials: int
    parallel: int
    trial_counts: _containers.ScalarMap[str, int]
    best_trial: Trial
    max_step: int
    address: str
    create_time: _timestamp_pb2.Timestamp
    end_time: _timestamp_pb2.Timestamp
    served: bool
    best_values: _containers.RepeatedScalarFieldContainer[float]
    gpus_per_trial: float
    best_warnings: _containers.RepeatedScalarFieldContainer[str]
    run_seconds: float
    version: int
    file: StudyFile
    dir: str
    namespace: str
    owner: str
    reference: str
    def __init__(self, name: _Optional[str] = ..., state: _Optional[_Union[StudyState, str]] = ..., reason: _Optional[_Union[Reason, _Mapping]] = ..., spec_json: _Optional[str] = ..., objectives: _Optional[_Iterable[_Union[Objective, _Mapping]]] = ..., planned_trials: _Optional[int] = ..., parallel: _Optional[int] = ..., trial_counts: _Optional[_Mapping[str, int]] = ..., best_trial: _Optional[_Union[Trial, _Mapping]] = ..., max_step: _Optional[int] = ..., address: _Optional[str] = ..., create_time: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., end_time: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., served: _Optional[bool] = ..., best_values: _Optional[_Iterable[float]] = ..., gpus_per_trial: _Optional[float] = ..., best_warnings: _Optional[_Iterable[str]] = ..., run_seconds: _Optional[float] = ..., version: _Optional[int] = ..., file: _Optional[_Union[StudyFile, _Mapping]] = ..., dir: _Optional[str] = ..., namespace: _Optional[str] = ..., owner: _Optional[str] = ..., reference: _Optional[str] = ...) -> None: ...

class StudyFile(_message.Message):
    __slots__ = ("path", "overrides_json", "names_itself")
    PATH_FIELD_NUMBER: _ClassVar[int]
    OVERRIDES_JSON_FIELD_NUMBER: _ClassVar[int]
    NAMES_ITSELF_FIELD_NUMBER: _ClassVar[int]
    path: str
    overrides_json: str
    names_itself: bool
    def __init__(self, path: _Optional[str] = ..., overrides_json: _Optional[str] = ..., names_itself: _Optional[bool] = ...) -> None: ...

class StudyVersion(_message.Message):
    __slots__ = ("number", "spec_json", "create_time", "first_trial", "changes")
    NUMBER_FIELD_NUMBER: _ClassVar[int]
    SPEC_JSON_FIELD_NUMBER: _ClassVar[int]
    CREATE_TIME_FIELD_NUMBER: _ClassVar[int]
    FIRST_TRIAL_FIELD_NUMBER: _ClassVar[int]
    CHANGES_FIELD_NUMBER: _ClassVar[int]
    number: int
    spec_json: str
    create_time: _timestamp_pb2.Timestamp
    first_trial: int
    changes: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, number: _Optional[int] = ..., spec_json: _Optional[str] = ..., create_time: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., first_trial: _Optional[int] = ..., changes: _Optional[_Iterable[str]] = ...) -> None: ...

class Trial(_message.Message):
    __slots__ = ("number", "point", "state", "params", "values", "metrics", "last_step", "best_step", "reason", "attempts", "checkpoint_dir", "command", "lost_reports", "steps_run", "repeat", "score_step", "best_step_value", "max_step", "hydra_dir", "excluded", "first_attempt")
    class MetricsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: float
        def __init__(self, key: _Optional[str] = ..., value: _Optional[float] = ...) -> None: ...
    NUMBER_FIELD_NUMBER: _ClassVar[int]
    POINT_FIELD_NUMBER: _ClassVar[int]
    STATE_FIELD_NUMBER: _ClassVar[int]
    PARAMS_FIELD_NUMBER: _ClassVar[int]
    VALUES_FIELD_NUMBER: _ClassVar[int]
    METRICS_FIELD_NUMBER: _ClassVar[int]
    LAST_STEP_FIELD_NUMBER: _ClassVar[int]
    BEST_STEP_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    ATTEMPTS_FIELD_NUMBER: _ClassVar[int]
    CHECKPOINT_DIR_FIELD_NUMBER: _ClassVar[int]
    COMMAND_FIELD_NUMBER: _ClassVar[int]
    LOST_REPORTS_FIELD_NUMBER: _ClassVar[int]
    STEPS_RUN_FIELD_NUMBER: _ClassVar[int]
    REPEAT_FIELD_NUMBER: _ClassVar[int]
    SCORE_STEP_FIELD_NUMBER: _ClassVar[int]
    BEST_STEP_VALUE_FIELD_NUMBER: _ClassVar[int]
    MAX_STEP_FIELD_NUMBER: _ClassVar[int]
    HYDRA_DIR_FIELD_NUMBER: _ClassVar[int]
    EXCLUDED_FIELD_NUMBER: _ClassVar[int]
    FIRST_ATTEMPT_FIELD_NUMBER: _ClassVar[int]
    number: int
    point: int
    state: TrialState
    params: _containers.RepeatedCompositeFieldContainer[Parameter]
    values: _containers.RepeatedScalarFieldContainer[float]
    metrics: _containers.ScalarMap[str, float]
    last_step: int
    best_step: int
    reason: Reason
    attempts: _containers.RepeatedCompositeFieldContainer[Attempt]
    checkpoint_dir: str
    command: str
    lost_reports: int
    steps_run: int
    repeat: int
    score_step: int
    best_step_value: float
    max_step: int
    hydra_dir: str
    excluded: bool
    first_attempt: int
    def __init__(self, number: _Optional[int] = ..., point: _Optional[int] = ..., state: _Optional[_Union[TrialState, str]] = ..., params: _Optional[_Iterable[_Union[Parameter, _Mapping]]] = ..., values: _Optional[_Iterable[float]] = ..., metrics: _Optional[_Mapping[str, float]] = ..., last_step: _Optional[int] = ..., best_step: _Optional[int] = ..., reason: _Optional[_Union[Reason, _Mapping]] = ..., attempts: _Optional[_Iterable[_Union[Attempt, _Mapping]]] = ..., checkpoint_dir: _Optional[str] = ..., command: _Optional[str] = ..., lost_reports: _Optional[int] = ..., steps_run: _Optional[int] = ..., repeat: _Optional[int] = ..., score_step: _Optional[int] = ..., best_step_value: _Optional[float] = ..., max_step: _Optional[int] = ..., hydra_dir: _Optional[str] = ..., excluded: _Optional[bool] = ..., first_attempt: _Optional[int] = ...) -> None: ...

class Attempt(_message.Message):
    __slots__ = ("number", "job", "command", "git_commit", "place", "start_time", "end_time", "exit_code", "reason", "waited_seconds", "create_time", "upload", "code_digest", "params_read", "gpu", "known_seconds")
    NUMBER_FIELD_NUMBER: _ClassVar[int]
    JOB_FIELD_NUMBER: _ClassVar[int]
    COMMAND_FIELD_NUMBER: _ClassVar[int]
    GIT_COMMIT_FIELD_NUMBER: _ClassVar[int]
    PLACE_FIELD_NUMBER: _ClassVar[int]
    START_TIME_FIELD_NUMBER: _ClassVar[int]
    END_TIME_FIELD_NUMBER: _ClassVar[int]
    EXIT_CODE_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    WAITED_SECONDS_FIELD_NUMBER: _ClassVar[int]
    CREATE_TIME_FIELD_NUMBER: _ClassVar[int]
    UPLOAD_FIELD_NUMBER: _ClassVar[int]
    CODE_DIGEST_FIELD_NUMBER: _ClassVar[int]
    PARAMS_READ_FIELD_NUMBER: _ClassVar[int]
    GPU_FIELD_NUMBER: _ClassVar[int]
    KNOWN_SECONDS_FIELD_NUMBER: _ClassVar[int]
    number: int
    job: str
    command: str
    git_commit: str
    place: str
    start_time: _timestamp_pb2.Timestamp
    end_time: _timestamp_pb2.Timestamp
    exit_code: int
    reason: Reason
    waited_seconds: float
    create_time: _timestamp_pb2.Timestamp
    upload: str
    code_digest: str
    params_read: _containers.RepeatedScalarFieldContainer[str]
    gpu: GpuUse
    known_seconds: float
    def __init__(self, number: _Optional[int] = ..., job: _Optional[str] = ..., command: _Optional[str] = ..., git_commit: _Optional[str] = ..., place: _Optional[str] = ..., start_time: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., end_time: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., exit_code: _Optional[int] = ..., reason: _Optional[_Union[Reason, _Mapping]] = ..., waited_seconds: _Optional[float] = ..., create_time: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., upload: _Optional[str] = ..., code_digest: _Optional[str] = ..., params_read: _Optional[_Iterable[str]] = ..., gpu: _Optional[_Union[GpuUse, _Mapping]] = ..., known_seconds: _Optional[float] = ...) -> None: ...

class GpuUse(_message.Message):
    __slots__ = ("peak_memory_bytes", "card_memory_bytes", "utilization", "share", "partial")
    PEAK_MEMORY_BYTES_FIELD_NUMBER: _ClassVar[int]
    CARD_MEMORY_BYTES_FIELD_NUMBER: _ClassVar[int]
    UTILIZATION_FIELD_NUMBER: _ClassVar[int]
    SHARE_FIELD_NUMBER: _ClassVar[int]
    PARTIAL_FIELD_NUMBER: _ClassVar[int]
    peak_memory_bytes: int
    card_memory_bytes: int
    utilization: float
    share: float
    partial: bool
    def __init__(self, peak_memory_bytes: _Optional[int] = ..., card_memory_bytes: _Optional[int] = ..., utilization: _Optional[float] = ..., share: _Optional[float] = ..., partial: _Optional[bool] = ...) -> None: ...

class Metric(_message.Message):
    __slots__ = ("trial", "attempt", "name", "step", "value", "unix_time")
    TRIAL_FIELD_NUMBER: _ClassVar[int]
    ATTEMPT_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    STEP_FIELD_NUMBER: _ClassVar[int]
    VALUE_FIELD_NUMBER: _ClassVar[int]
    UNIX_TIME_FIELD_NUMBER: _ClassVar[int]
    trial: int
    attempt: int
    name: str
    step: int
    value: float
    unix_time: float
    def __init__(self, trial: _Optional[int] = ..., attempt: _Optional[int] = ..., name: _Optional[str] = ..., step: _Optional[int] = ..., value: _Optional[float] = ..., unix_time: _Optional[float] = ...) -> None: ...

class Event(_message.Message):
    __slots__ = ("time", "level", "message")
    TIME_FIELD_NUMBER: _ClassVar[int]
    LEVEL_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    time: _timestamp_pb2.Timestamp
    level: str
    message: str
    def __init__(self, time: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., level: _Optional[str] = ..., message: _Optional[str] = ...) -> None: ...

class PruningRisk(_message.Message):
    __slots__ = ("step", "finished", "agreement", "winner_rank", "ranked", "message", "warning")
    STEP_FIELD_NUMBER: _ClassVar[int]
    FINISHED_FIELD_NUMBER: _ClassVar[int]
    AGREEMENT_FIELD_NUMBER: _ClassVar[int]
    WINNER_RANK_FIELD_NUMBER: _ClassVar[int]
    RANKED_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    WARNING_FIELD_NUMBER: _ClassVar[int]
    step: int
    finished: int
    agreement: float
    winner_rank: int
    ranked: int
    message: str
    warning: str
    def __init__(self, step: _Optional[int] = ..., finished: _Optional[int] = ..., agreement: _Optional[float] = ..., winner_rank: _Optional[int] = ..., ranked: _Optional[int] = ..., message: _Optional[str] = ..., warning: _Optional[str] = ...) -> None: ...

class SubmitStudyRequest(_message.Message):
    __slots__ = ("spec", "dir", "revise", "warm_start", "file")
    SPEC_FIELD_NUMBER: _ClassVar[int]
    DIR_FIELD_NUMBER: _ClassVar[int]
    REVISE_FIELD_NUMBER: _ClassVar[int]
    WARM_START_FIELD_NUMBER: _ClassVar[int]
    FILE_FIELD_NUMBER: _ClassVar[int]
    spec: str
    dir: str
    revise: bool
    warm_start: WarmStart
    file: StudyFile
    def __init__(self, spec: _Optional[str] = ..., dir: _Optional[str] = ..., revise: _Optional[bool] = ..., warm_start: _Optional[_Union[WarmStart, _Mapping]] = ..., file: _Optional[_Union[StudyFile, _Mapping]] = ...) -> None: ...

class WarmStart(_message.Message):
    __slots__ = ("priors",)
    PRIORS_FIELD_NUMBER: _ClassVar[int]
    priors: _containers.RepeatedCompositeFieldContainer[Prior]
    def __init__(self, priors: _Optional[_Iterable[_Union[Prior, _Mapping]]] = ...) -> None: ...

class Prior(_message.Message):
    __slots__ = ("params_json", "values", "source", "trained")
    PARAMS_JSON_FIELD_NUMBER: _ClassVar[int]
    VALUES_FIELD_NUMBER: _ClassVar[int]
    SOURCE_FIELD_NUMBER: _ClassVar[int]
    TRAINED_FIELD_NUMBER: _ClassVar[int]
    params_json: str
    values: _containers.RepeatedScalarFieldContainer[float]
    source: int
    trained: float
    def __init__(self, params_json: _Optional[str] = ..., values: _Optional[_Iterable[float]] = ..., source: _Optional[int] = ..., trained: _Optional[float] = ...) -> None: ...

class SubmitStudyResponse(_message.Message):
    __slots__ = ("study", "events")
    STUDY_FIELD_NUMBER: _ClassVar[int]
    EVENTS_FIELD_NUMBER: _ClassVar[int]
    study: Study
    events: _containers.RepeatedCompositeFieldContainer[Event]
    def __init__(self, study: _Optional[_Union[Study, _Mapping]] = ..., events: _Optional[_Iterable[_Union[Event, _Mapping]]] = ...) -> None: ...

class UploadStudyRequest(_message.Message):
    __slots__ = ("study", "piece", "git_commit", "code_digest")
    STUDY_FIELD_NUMBER: _ClassVar[int]
    PIECE_FIELD_NUMBER: _ClassVar[int]
    GIT_COMMIT_FIELD_NUMBER: _ClassVar[int]
    CODE_DIGEST_FIELD_NUMBER: _ClassVar[int]
    study: SubmitStudyRequest
    piece: bytes
    git_commit: str
    code_digest: str
    def __init__(self, study: _Optional[_Union[SubmitStudyRequest, _Mapping]] = ..., piece: _Optional[bytes] = ..., git_commit: _Optional[str] = ..., code_digest: _Optional[str] = ...) -> None: ...

class UploadStudyResponse(_message.Message):
    __slots__ = ("study", "events")
    STUDY_FIELD_NUMBER: _ClassVar[int]
    EVENTS_FIELD_NUMBER: _ClassVar[int]
    study: Study
    events: _containers.RepeatedCompositeFieldContainer[Event]
    def __init__(self, study: _Optional[_Union[Study, _Mapping]] = ..., events: _Optional[_Iterable[_Union[Event, _Mapping]]] = ...) -> None: ...

class GetStudyRequest(_message.Message):
    __slots__ = ("name", "with_pruning_risk", "with_versions")
    NAME_FIELD_NUMBER: _ClassVar[int]
    WITH_PRUNING_RISK_FIELD_NUMBER: _ClassVar[int]
    WITH_VERSIONS_FIELD_NUMBER: _ClassVar[int]
    name: str
    with_pruning_risk: bool
    with_versions: bool
    def __init__(self, name: _Optional[str] = ..., with_pruning_risk: _Optional[bool] = ..., with_versions: _Optional[bool] = ...) -> None: ...

class GetStudyResponse(_message.Message):
    __slots__ = ("study", "warnings", "pruning_risk", "versions", "default_namespace")
    STUDY_FIELD_NUMBER: _ClassVar[int]
    WARNINGS_FIELD_NUMBER: _ClassVar[int]
    PRUNING_RISK_FIELD_NUMBER: _ClassVar[int]
    VERSIONS_FIELD_NUMBER: _ClassVar[int]
    DEFAULT_NAMESPACE_FIELD_NUMBER: _ClassVar[int]
    study: Study
    warnings: _containers.RepeatedCompositeFieldContainer[Event]
    pruning_risk: PruningRisk
    versions: _containers.RepeatedCompositeFieldContainer[StudyVersion]
    default_namespace: str
    def __init__(self, study: _Optional[_Union[Study, _Mapping]] = ..., warnings: _Optional[_Iterable[_Union[Event, _Mapping]]] = ..., pruning_risk: _Optional[_Union[PruningRisk, _Mapping]] = ..., versions: _Optional[_Iterable[_Union[StudyVersion, _Mapping]]] = ..., default_namespace: _Optional[str] = ...) -> None: ...

class ListStudiesRequest(_message.Message):
    __slots__ = ("page_size", "page_token")
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    page_size: int
    page_token: str
    def __init__(self, page_size: _Optional[int] = ..., page_token: _Optional[str] = ...) -> None: ...

class ListStudiesResponse(_message.Message):
    __slots__ = ("studies", "next_page_token")
    STUDIES_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    studies: _containers.RepeatedCompositeFieldContainer[Study]
    next_page_token: str
    def __init__(self, studies: _Optional[_Iterable[_Union[Study, _Mapping]]] = ..., next_page_token: _Optional[str] = ...) -> None: ...

class WatchStudyRequest(_message.Message):
    __slots__ = ("name",)
    NAME_FIELD_NUMBER: _ClassVar[int]
    name: str
    def __init__(self, name: _Optional[str] = ...) -> None: ...

class WatchStudyResponse(_message.Message):
    __slots__ = ("study", "trials", "events")
    STUDY_FIELD_NUMBER: _ClassVar[int]
    TRIALS_FIELD_NUMBER: _ClassVar[int]
    EVENTS_FIELD_NUMBER: _ClassVar[int]
    study: Study
    trials: _containers.RepeatedCompositeFieldContainer[Trial]
    events: _containers.RepeatedCompositeFieldContainer[Event]
    def __init__(self, study: _Optional[_Union[Study, _Mapping]] = ..., trials: _Optional[_Iterable[_Union[Trial, _Mapping]]] = ..., events: _Optional[_Iterable[_Union[Event, _Mapping]]] = ...) -> None: ...

class StopStudyRequest(_message.Message):
    __slots__ = ("name",)
    NAME_FIELD_NUMBER: _ClassVar[int]
    name: str
    def __init__(self, name: _Optional[str] = ...) -> None: ...

class StopStudyResponse(_message.Message):
    __slots__ = ("study",)
    STUDY_FIELD_NUMBER: _ClassVar[int]
    study: Study
    def __init__(self, study: _Optional[_Union[Study, _Mapping]] = ...) -> None: ...

class DeleteStudyRequest(_message.Message):
    __slots__ = ("name", "ended_before")
    NAME_FIELD_NUMBER: _ClassVar[int]
    ENDED_BEFORE_FIELD_NUMBER: _ClassVar[int]
    name: str
    ended_before: _timestamp_pb2.Timestamp
    def __init__(self, name: _Optional[str] = ..., ended_before: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ...) -> None: ...

class DeleteStudyResponse(_message.Message):
    __slots__ = ("leftovers",)
    LEFTOVERS_FIELD_NUMBER: _ClassVar[int]
    leftovers: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, leftovers: _Optional[_Iterable[str]] = ...) -> None: ...

class RetryStudyRequest(_message.Message):
    __slots__ = ("name", "corrected")
    NAME_FIELD_NUMBER: _ClassVar[int]
    CORRECTED_FIELD_NUMBER: _ClassVar[int]
    name: str
    corrected: SubmitStudyRequest
    def __init__(self, name: _Optional[str] = ..., corrected: _Optional[_Union[SubmitStudyRequest, _Mapping]] = ...) -> None: ...

class RetryStudyResponse(_message.Message):
    __slots__ = ("trials",)
    TRIALS_FIELD_NUMBER: _ClassVar[int]
    trials: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, trials: _Optional[_Iterable[int]] = ...) -> None: ...

class RetryTrialsRequest(_message.Message):
    __slots__ = ("study", "trials", "corrected")
    STUDY_FIELD_NUMBER: _ClassVar[int]
    TRIALS_FIELD_NUMBER: _ClassVar[int]
    CORRECTED_FIELD_NUMBER: _ClassVar[int]
    study: str
    trials: _containers.RepeatedScalarFieldContainer[int]
    corrected: SubmitStudyRequest
    def __init__(self, study: _Optional[str] = ..., trials: _Optional[_Iterable[int]] = ..., corrected: _Optional[_Union[SubmitStudyRequest, _Mapping]] = ...) -> None: ...

class RetryTrialsResponse(_message.Message):
    __slots__ = ("trials",)
    TRIALS_FIELD_NUMBER: _ClassVar[int]
    trials: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, trials: _Optional[_Iterable[int]] = ...) -> None: ...

class ExcludeTrialsRequest(_message.Message):
    __slots__ = ("study", "trials", "outdated", "undo", "corrected")
    STUDY_FIELD_NUMBER: _ClassVar[int]
    TRIALS_FIELD_NUMBER: _ClassVar[int]
    OUTDATED_FIELD_NUMBER: _ClassVar[int]
    UNDO_FIELD_NUMBER: _ClassVar[int]
    CORRECTED_FIELD_NUMBER: _ClassVar[int]
    study: str
    trials: _containers.RepeatedScalarFieldContainer[int]
    outdated: bool
    undo: bool
    corrected: SubmitStudyRequest
    def __init__(self, study: _Optional[str] = ..., trials: _Optional[_Iterable[int]] = ..., outdated: _Optional[bool] = ..., undo: _Optional[bool] = ..., corrected: _Optional[_Union[SubmitStudyRequest, _Mapping]] = ...) -> None: ...

class ExcludeTrialsResponse(_message.Message):
    __slots__ = ("trials",)
    TRIALS_FIELD_NUMBER: _ClassVar[int]
    trials: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, trials: _Optional[_Iterable[int]] = ...) -> None: ...

class GetTrialRequest(_message.Message):
    __slots__ = ("study", "number")
    STUDY_FIELD_NUMBER: _ClassVar[int]
    NUMBER_FIELD_NUMBER: _ClassVar[int]
    study: str
    number: int
    def __init__(self, study: _Optional[str] = ..., number: _Optional[int] = ...) -> None: ...

class GetTrialResponse(_message.Message):
    __slots__ = ("trial",)
    TRIAL_FIELD_NUMBER: _ClassVar[int]
    trial: Trial
    def __init__(self, trial: _Optional[_Union[Trial, _Mapping]] = ...) -> None: ...

class ListTrialsRequest(_message.Message):
    __slots__ = ("study", "page_size", "page_token", "sample_size")
    STUDY_FIELD_NUMBER: _ClassVar[int]
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    SAMPLE_SIZE_FIELD_NUMBER: _ClassVar[int]
    study: str
    page_size: int
    page_token: str
    sample_size: int
    def __init__(self, study: _Optional[str] = ..., page_size: _Optional[int] = ..., page_token: _Optional[str] = ..., sample_size: _Optional[int] = ...) -> None: ...

class ListTrialsResponse(_message.Message):
    __slots__ = ("trials", "next_page_token")
    TRIALS_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    trials: _containers.RepeatedCompositeFieldContainer[Trial]
    next_page_token: str
    def __init__(self, trials: _Optional[_Iterable[_Union[Trial, _Mapping]]] = ..., next_page_token: _Optional[str] = ...) -> None: ...

class StopTrialRequest(_message.Message):
    __slots__ = ("study", "number")
    STUDY_FIELD_NUMBER: _ClassVar[int]
    NUMBER_FIELD_NUMBER: _ClassVar[int]
    study: str
    number: int
    def __init__(self, study: _Optional[str] = ..., number: _Optional[int] = ...) -> None: ...

class StopTrialResponse(_message.Message):
    __slots__ = ("trial",)
    TRIAL_FIELD_NUMBER: _ClassVar[int]
    trial: Trial
    def __init__(self, trial: _Optional[_Union[Trial, _Mapping]] = ...) -> None: ...

class ListMetricsRequest(_message.Message):
    __slots__ = ("study", "trial", "name", "page_size", "page_token")
    STUDY_FIELD_NUMBER: _ClassVar[int]
    TRIAL_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    study: str
    trial: int
    name: str
    page_size: int
    page_token: str
    def __init__(self, study: _Optional[str] = ..., trial: _Optional[int] = ..., name: _Optional[str] = ..., page_size: _Optional[int] = ..., page_token: _Optional[str] = ...) -> None: ...

class ListMetricsResponse(_message.Message):
    __slots__ = ("metrics", "next_page_token")
    METRICS_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    metrics: _containers.RepeatedCompositeFieldContainer[Metric]
    next_page_token: str
    def __init__(self, metrics: _Optional[_Iterable[_Union[Metric, _Mapping]]] = ..., next_page_token: _Optional[str] = ...) -> None: ...

class ReadLogRequest(_message.Message):
    __slots__ = ("study", "trial", "attempt", "follow")
    STUDY_FIELD_NUMBER: _ClassVar[int]
    TRIAL_FIELD_NUMBER: _ClassVar[int]
    ATTEMPT_FIELD_NUMBER: _ClassVar[int]
    FOLLOW_FIELD_NUMBER: _ClassVar[int]
    study: str
    trial: int
    attempt: int
    follow: bool
    def __init__(self, study: _Optional[str] = ..., trial: _Optional[int] = ..., attempt: _Optional[int] = ..., follow: _Optional[bool] = ...) -> None: ...

class ReadLogResponse(_message.Message):
    __slots__ = ("attempt", "data")
    ATTEMPT_FIELD_NUMBER: _ClassVar[int]
    DATA_FIELD_NUMBER: _ClassVar[int]
    attempt: int
    data: bytes
    def __init__(self, attempt: _Optional[int] = ..., data: _Optional[bytes] = ...) -> None: ...

class ReadChangesRequest(_message.Message):
    __slots__ = ("name", "cursor", "without_commands")
    NAME_FIELD_NUMBER: _ClassVar[int]
    CURSOR_FIELD_NUMBER: _ClassVar[int]
    WITHOUT_COMMANDS_FIELD_NUMBER: _ClassVar[int]
    name: str
    cursor: str
    without_commands: bool
    def __init__(self, name: _Optional[str] = ..., cursor: _Optional[str] = ..., without_commands: _Optional[bool] = ...) -> None: ...

class ReadChangesResponse(_message.Message):
    __slots__ = ("study", "trials", "warnings", "cursor", "whole")
    STUDY_FIELD_NUMBER: _ClassVar[int]
    TRIALS_FIELD_NUMBER: _ClassVar[int]
    WARNINGS_FIELD_NUMBER: _ClassVar[int]
    CURSOR_FIELD_NUMBER: _ClassVar[int]
    WHOLE_FIELD_NUMBER: _ClassVar[int]
    study: Study
    trials: _containers.RepeatedCompositeFieldContainer[Trial]
    warnings: _containers.RepeatedCompositeFieldContainer[Event]
    cursor: str
    whole: bool
    def __init__(self, study: _Optional[_Union[Study, _Mapping]] = ..., trials: _Optional[_Iterable[_Union[Trial, _Mapping]]] = ..., warnings: _Optional[_Iterable[_Union[Event, _Mapping]]] = ..., cursor: _Optional[str] = ..., whole: _Optional[bool] = ...) -> None: ...

class CurveSource(_message.Message):
    __slots__ = ("trials", "first_step")
    TRIALS_FIELD_NUMBER: _ClassVar[int]
    FIRST_STEP_FIELD_NUMBER: _ClassVar[int]
    trials: _containers.RepeatedScalarFieldContainer[int]
    first_step: int
    def __init__(self, trials: _Optional[_Iterable[int]] = ..., first_step: _Optional[int] = ...) -> None: ...

class GetCurvesRequest(_message.Message):
    __slots__ = ("study", "metric", "sources", "max_steps")
    STUDY_FIELD_NUMBER: _ClassVar[int]
    METRIC_FIELD_NUMBER: _ClassVar[int]
    SOURCES_FIELD_NUMBER: _ClassVar[int]
    MAX_STEPS_FIELD_NUMBER: _ClassVar[int]
    study: str
    metric: str
    sources: _containers.RepeatedCompositeFieldContainer[CurveSource]
    max_steps: int
    def __init__(self, study: _Optional[str] = ..., metric: _Optional[str] = ..., sources: _Optional[_Iterable[_Union[CurveSource, _Mapping]]] = ..., max_steps: _Optional[int] = ...) -> None: ...

class Curve(_message.Message):
    __slots__ = ("steps", "values", "lows", "highs", "thinned")
    STEPS_FIELD_NUMBER: _ClassVar[int]
    VALUES_FIELD_NUMBER: _ClassVar[int]
    LOWS_FIELD_NUMBER: _ClassVar[int]
    HIGHS_FIELD_NUMBER: _ClassVar[int]
    THINNED_FIELD_NUMBER: _ClassVar[int]
    steps: _containers.RepeatedScalarFieldContainer[int]
    values: _containers.RepeatedScalarFieldContainer[float]
    lows: _containers.RepeatedScalarFieldContainer[float]
    highs: _containers.RepeatedScalarFieldContainer[float]
    thinned: bool
    def __init__(self, steps: _Optional[_Iterable[int]] = ..., values: _Optional[_Iterable[float]] = ..., lows: _Optional[_Iterable[float]] = ..., highs: _Optional[_Iterable[float]] = ..., thinned: _Optional[bool] = ...) -> None: ...

class GetCurvesResponse(_message.Message):
    __slots__ = ("curves",)
    CURVES_FIELD_NUMBER: _ClassVar[int]
    curves: _containers.RepeatedCompositeFieldContainer[Curve]
    def __init__(self, curves: _Optional[_Iterable[_Union[Curve, _Mapping]]] = ...) -> None: ...

class ReadCurvesRequest(_message.Message):
    __slots__ = ("study", "trial", "metric")
    STUDY_FIELD_NUMBER: _ClassVar[int]
    TRIAL_FIELD_NUMBER: _ClassVar[int]
    METRIC_FIELD_NUMBER: _ClassVar[int]
    study: str
    trial: int
    metric: str
    def __init__(self, study: _Optional[str] = ..., trial: _Optional[int] = ..., metric: _Optional[str] = ...) -> None: ...

class ReadCurvesResponse(_message.Message):
    __slots__ = ("trial", "metric", "steps", "values", "attempts")
    TRIAL_FIELD_NUMBER: _ClassVar[int]
    METRIC_FIELD_NUMBER: _ClassVar[int]
    STEPS_FIELD_NUMBER: _ClassVar[int]
    VALUES_FIELD_NUMBER: _ClassVar[int]
    ATTEMPTS_FIELD_NUMBER: _ClassVar[int]
    trial: int
    metric: str
    steps: _containers.RepeatedScalarFieldContainer[int]
    values: _containers.RepeatedScalarFieldContainer[float]
    attempts: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, trial: _Optional[int] = ..., metric: _Optional[str] = ..., steps: _Optional[_Iterable[int]] = ..., values: _Optional[_Iterable[float]] = ..., attempts: _Optional[_Iterable[int]] = ...) -> None: ...

class GetImportancesRequest(_message.Message):
    __slots__ = ("study",)
    STUDY_FIELD_NUMBER: _ClassVar[int]
    study: str
    def __init__(self, study: _Optional[str] = ...) -> None: ...

class GetImportancesResponse(_message.Message):
    __slots__ = ("importances",)
    class ImportancesEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: float
        def __init__(self, key: _Optional[str] = ..., value: _Optional[float] = ...) -> None: ...
    IMPORTANCES_FIELD_NUMBER: _ClassVar[int]
    importances: _containers.ScalarMap[str, float]
    def __init__(self, importances: _Optional[_Mapping[str, float]] = ...) -> None: ...

class GetLogTailRequest(_message.Message):
    __slots__ = ("study", "trial", "attempt")
    STUDY_FIELD_NUMBER: _ClassVar[int]
    TRIAL_FIELD_NUMBER: _ClassVar[int]
    ATTEMPT_FIELD_NUMBER: _ClassVar[int]
    study: str
    trial: int
    attempt: int
    def __init__(self, study: _Optional[str] = ..., trial: _Optional[int] = ..., attempt: _Optional[int] = ...) -> None: ...

class GetLogTailResponse(_message.Message):
    __slots__ = ("lines",)
    LINES_FIELD_NUMBER: _ClassVar[int]
    lines: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, lines: _Optional[_Iterable[str]] = ...) -> None: ...

class ReadTrialFilesRequest(_message.Message):
    __slots__ = ("study", "trial", "attempt")
    STUDY_FIELD_NUMBER: _ClassVar[int]
    TRIAL_FIELD_NUMBER: _ClassVar[int]
    ATTEMPT_FIELD_NUMBER: _ClassVar[int]
    study: str
    trial: int
    attempt: int
    def __init__(self, study: _Optional[str] = ..., trial: _Optional[int] = ..., attempt: _Optional[int] = ...) -> None: ...

class ReadTrialFilesResponse(_message.Message):
    __slots__ = ("config", "entry", "data", "note")
    CONFIG_FIELD_NUMBER: _ClassVar[int]
    ENTRY_FIELD_NUMBER: _ClassVar[int]
    DATA_FIELD_NUMBER: _ClassVar[int]
    NOTE_FIELD_NUMBER: _ClassVar[int]
    config: TrialConfig
    entry: FolderEntry
    data: bytes
    note: FolderNote
    def __init__(self, config: _Optional[_Union[TrialConfig, _Mapping]] = ..., entry: _Optional[_Union[FolderEntry, _Mapping]] = ..., data: _Optional[bytes] = ..., note: _Optional[_Union[FolderNote, _Mapping]] = ...) -> None: ...

class TrialConfig(_message.Message):
    __slots__ = ("name", "text")
    NAME_FIELD_NUMBER: _ClassVar[int]
    TEXT_FIELD_NUMBER: _ClassVar[int]
    name: str
    text: str
    def __init__(self, name: _Optional[str] = ..., text: _Optional[str] = ...) -> None: ...

class FolderEntry(_message.Message):
    __slots__ = ("path", "kind", "size", "executable", "target")
    PATH_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    SIZE_FIELD_NUMBER: _ClassVar[int]
    EXECUTABLE_FIELD_NUMBER: _ClassVar[int]
    TARGET_FIELD_NUMBER: _ClassVar[int]
    path: bytes
    kind: str
    size: int
    executable: bool
    target: bytes
    def __init__(self, path: _Optional[bytes] = ..., kind: _Optional[str] = ..., size: _Optional[int] = ..., executable: _Optional[bool] = ..., target: _Optional[bytes] = ...) -> None: ...

class FolderNote(_message.Message):
    __slots__ = ("kind", "message")
    KIND_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    kind: str
    message: str
    def __init__(self, kind: _Optional[str] = ..., message: _Optional[str] = ...) -> None: ...

class Token(_message.Message):
    __slots__ = ("id", "user", "namespaces", "read_only", "state", "create_time", "expire_time")
    ID_FIELD_NUMBER: _ClassVar[int]
    USER_FIELD_NUMBER: _ClassVar[int]
    NAMESPACES_FIELD_NUMBER: _ClassVar[int]
    READ_ONLY_FIELD_NUMBER: _ClassVar[int]
    STATE_FIELD_NUMBER: _ClassVar[int]
    CREATE_TIME_FIELD_NUMBER: _ClassVar[int]
    EXPIRE_TIME_FIELD_NUMBER: _ClassVar[int]
    id: str
    user: str
    namespaces: _containers.RepeatedScalarFieldContainer[str]
    read_only: bool
    state: str
    create_time: _timestamp_pb2.Timestamp
    expire_time: _timestamp_pb2.Timestamp
    def __init__(self, id: _Optional[str] = ..., user: _Optional[str] = ..., namespaces: _Optional[_Iterable[str]] = ..., read_only: _Optional[bool] = ..., state: _Optional[str] = ..., create_time: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., expire_time: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ...) -> None: ...

class CreateTokenRequest(_message.Message):
    __slots__ = ("user", "namespaces", "read_only", "lifetime_seconds")
    USER_FIELD_NUMBER: _ClassVar[int]
    NAMESPACES_FIELD_NUMBER: _ClassVar[int]
    READ_ONLY_FIELD_NUMBER: _ClassVar[int]
    LIFETIME_SECONDS_FIELD_NUMBER: _ClassVar[int]
    user: str
    namespaces: _containers.RepeatedScalarFieldContainer[str]
    read_only: bool
    lifetime_seconds: float
    def __init__(self, user: _Optional[str] = ..., namespaces: _Optional[_Iterable[str]] = ..., read_only: _Optional[bool] = ..., lifetime_seconds: _Optional[float] = ...) -> None: ...

class CreateTokenResponse(_message.Message):
    __slots__ = ("token", "secret", "warnings")
    TOKEN_FIELD_NUMBER: _ClassVar[int]
    SECRET_FIELD_NUMBER: _ClassVar[int]
    WARNINGS_FIELD_NUMBER: _ClassVar[int]
    token: Token
    secret: str
    warnings: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, token: _Optional[_Union[Token, _Mapping]] = ..., secret: _Optional[str] = ..., warnings: _Optional[_Iterable[str]] = ...) -> None: ...

class ListTokensRequest(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class ListTokensResponse(_message.Message):
    __slots__ = ("tokens",)
    TOKENS_FIELD_NUMBER: _ClassVar[int]
    tokens: _containers.RepeatedCompositeFieldContainer[Token]
    def __init__(self, tokens: _Optional[_Iterable[_Union[Token, _Mapping]]] = ...) -> None: ...

class RevokeTokenRequest(_message.Message):
    __slots__ = ("id",)
    ID_FIELD_NUMBER: _ClassVar[int]
    id: str
    def __init__(self, id: _Optional[str] = ...) -> None: ...

class RevokeTokenResponse(_message.Message):
    __slots__ = ("token",)
    TOKEN_FIELD_NUMBER: _ClassVar[int]
    token: Token
    def __init__(self, token: _Optional[_Union[Token, _Mapping]] = ...) -> None: ...

class ReadBackupRequest(_message.Message):
    __slots__ = ("without_checkpoints",)
    WITHOUT_CHECKPOINTS_FIELD_NUMBER: _ClassVar[int]
    without_checkpoints: bool
    def __init__(self, without_checkpoints: _Optional[bool] = ...) -> None: ...

class ReadBackupResponse(_message.Message):
    __slots__ = ("piece", "studies")
    PIECE_FIELD_NUMBER: _ClassVar[int]
    STUDIES_FIELD_NUMBER: _ClassVar[int]
    piece: bytes
    studies: int
    def __init__(self, piece: _Optional[bytes] = ..., studies: _Optional[int] = ...) -> None: ...

class RestoreBackupRequest(_message.Message):
    __slots__ = ("piece", "copy")
    PIECE_FIELD_NUMBER: _ClassVar[int]
    COPY_FIELD_NUMBER: _ClassVar[int]
    piece: bytes
    copy: bool
    def __init__(self, piece: _Optional[bytes] = ..., copy: _Optional[bool] = ...) -> None: ...

class RestoreBackupResponse(_message.Message):
    __slots__ = ("studies", "interrupted", "warnings")
    STUDIES_FIELD_NUMBER: _ClassVar[int]
    INTERRUPTED_FIELD_NUMBER: _ClassVar[int]
    WARNINGS_FIELD_NUMBER: _ClassVar[int]
    studies: int
    interrupted: _containers.RepeatedScalarFieldContainer[str]
    warnings: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, studies: _Optional[int] = ..., interrupted: _Optional[_Iterable[str]] = ..., warnings: _Optional[_Iterable[str]] = ...) -> None: ...
