"""Writes the Python modules for the protos. With --check, fails if they are stale."""

import sys
import tempfile
from importlib import resources
from pathlib import Path

from google.protobuf import descriptor_pb2
from grpc_tools import protoc

ROOT = Path(__file__).resolve().parent.parent
ORCHESTRATOR = ROOT / "orchestrator/hpt_orchestrator"
HEADER = "# Generated from protos/{name} by `make protos`. Do not edit.\n"
TARGETS = {
    "hpt/v1/report.proto": ROOT / "sdk/hpt/_proto/report_pb2.py",
    "hpt/v1/study.proto": ORCHESTRATOR / "api/study_pb2.py",
    "hpt/tensorboard/v1/event.proto": ORCHESTRATOR / "collectors/event_pb2.py",
}
API = "hpt/v1/"
LOAD = "from hpt._proto import load\n"
# The service's reflection shows all that is in the SDK's pool, so other protos get their own.
LOAD_PRIVATELY = """\
from google.protobuf import descriptor_pool, message_factory

_pool = descriptor_pool.DescriptorPool()


def load(serialized_file, name):
    _pool.AddSerializedFile(serialized_file)
    messages = _pool.FindFileByName(name).message_types_by_name
    return {key: message_factory.GetMessageClass(one) for key, one in messages.items()}

"""


def generate(name: str, scratch: Path) -> tuple[str, str]:
    """Return the module and its typing stub."""
    descriptors = scratch / "descriptors"
    arguments = [
        f"--proto_path={ROOT / 'protos'}",
        f"--proto_path={resources.files('grpc_tools') / '_proto'}",
        f"--descriptor_set_out={descriptors}",
        f"--pyi_out={scratch}",
        "--include_imports",
    ]
    if protoc.main(["protoc", *arguments, name]):
        sys.exit(f"protoc refused {name}.")
    module = HEADER.format(name=name) + (LOAD if name.startswith(API) else LOAD_PRIVATELY)
    for file in descriptor_pb2.FileDescriptorSet.FromString(descriptors.read_bytes()).file:
        data = file.SerializeToString(deterministic=True)
        pieces = "".join(f"    {data[at : at + 48]!r}\n" for at in range(0, len(data), 48))
        module += f"\n_names = load(\n{pieces}    , {file.name!r}\n)\n"
    stub = (scratch / name.replace(".proto", "_pb2.pyi")).read_text()
    return (
        module + "globals().update(_names)\n",
        HEADER.format(name=name) + "# mypy: disable-error-code=type-arg\n" + stub,
    )


def main() -> None:
    for name, target in TARGETS.items():
        with tempfile.TemporaryDirectory() as scratch:
            texts = generate(name, Path(scratch))
        for path, text in zip((target, target.with_suffix(".pyi")), texts, strict=True):
            if "--check" not in sys.argv:
                path.write_text(text)
            elif not path.exists() or path.read_text() != text:
                sys.exit(f"{path.relative_to(ROOT)} is stale. Run `make protos`.")


if __name__ == "__main__":
    main()
