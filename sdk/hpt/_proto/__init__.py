"""Builds message classes from descriptors, in a pool of our own.

Code from protoc runs only on a protobuf as new as that protoc. Descriptors load on every version
from 3.20, and a private pool cannot clash with the script's own protos.
"""

from __future__ import annotations

from typing import Any

from google.protobuf import descriptor_pool, message_factory
from google.protobuf.internal.enum_type_wrapper import EnumTypeWrapper

POOL = descriptor_pool.DescriptorPool()


def load(serialized_file: bytes, name: str) -> dict[str, Any]:
    """Add a file to the pool, and return the names that protoc's module for it would have."""
    POOL.AddSerializedFile(serialized_file)
    file = POOL.FindFileByName(name)
    factory: Any = message_factory
    message_class = (
        getattr(factory, "GetMessageClass", None) or factory.MessageFactory(POOL).GetPrototype
    )
    names: dict[str, Any] = {"DESCRIPTOR": file}
    for message in file.message_types_by_name.values():
        names[message.name] = message_class(message)
    for enum in file.enum_types_by_name.values():
        names[enum.name] = EnumTypeWrapper(enum)
        names.update({value.name: value.number for value in enum.values})
    return names
