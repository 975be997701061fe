"""The Protocol Buffers frame that the socket carries. Fields that are not declared here survive in an answer."""

from typing import Any

from google.protobuf import descriptor_pb2, message_factory  # type: ignore[import-untyped, unused-ignore]
from google.protobuf.message import DecodeError  # type: ignore[import-untyped, unused-ignore]

__all__ = ["CONTROL", "DecodeError", "Frame", "headers_of"]

CONTROL = 0
_Field = descriptor_pb2.FieldDescriptorProto


def _frame_class() -> Any:
    file = descriptor_pb2.FileDescriptorProto(name="feishu.proto", package="feishu")
    header = file.message_type.add(name="Header")
    frame = file.message_type.add(name="Frame")
    for message, number, name, kind in (
        (header, 1, "key", _Field.TYPE_STRING),
        (header, 2, "value", _Field.TYPE_STRING),
        (frame, 1, "sequence", _Field.TYPE_UINT64),
        (frame, 2, "log", _Field.TYPE_UINT64),
        (frame, 3, "service", _Field.TYPE_INT32),
        (frame, 4, "method", _Field.TYPE_INT32),
        (frame, 8, "payload", _Field.TYPE_BYTES),
    ):
        message.field.add(name=name, number=number, type=kind, label=_Field.LABEL_OPTIONAL)
    frame.field.add(
        name="headers", number=5, type=_Field.TYPE_MESSAGE, type_name=".feishu.Header", label=_Field.LABEL_REPEATED
    )
    return message_factory.GetMessages([file])["feishu.Frame"]


Frame = _frame_class()


def headers_of(frame: Any) -> dict[str, str]:
    return {header.key: header.value for header in frame.headers}
