# Generated from protos/hpt/v1/report.proto by `make protos`. Do not edit.
from hpt._proto import load

_names = load(
    b'\n\x13hpt/v1/report.proto\x12\x06hpt.v1"\x9c\x01\n\x06Report\x12\x16\n\x06writ'
    b'er\x18\x01 \x01(\tR\x06writer\x12\x1a\n\x08sequence\x18\x02 \x01(\x03R\x08sequence\x12\x12\n\x04'
    b'time\x18\x03 \x01(\x01R\x04time\x12\x12\n\x04name\x18\x04 \x01(\tR\x04name\x12\x17\n\x04step\x18\x05 \x01'
    b'(\x03H\x00R\x04step\x88\x01\x01\x12\x14\n\x05value\x18\x06 \x01(\x01R\x05valueB\x07\n\x05_step"0\n\x04'
    b'Note\x12\x12\n\x04kind\x18\x01 \x01(\tR\x04kind\x12\x14\n\x05names\x18\x02 \x03(\tR\x05names"b'
    b'\n\x12SendReportsRequest\x12(\n\x07reports\x18\x01 \x03(\x0b2\x0e.hpt.v1.R'
    b'eportR\x07reports\x12"\n\x05notes\x18\x02 \x03(\x0b2\x0c.hpt.v1.NoteR\x05not'
    b'es"[\n\x13SendReportsResponse\x12)\n\x07verdict\x18\x01 \x01(\x0e2\x0f.hpt'
    b'.v1.VerdictR\x07verdict\x12\x19\n\x08max_step\x18\x02 \x01(\x03R\x07maxStep*'
    b'^\n\x07Verdict\x12\x17\n\x13VERDICT_UNSPECIFIED\x10\x00\x12\x14\n\x10VERDICT_C'
    b'ONTINUE\x10\x01\x12\x11\n\rVERDICT_PRUNE\x10\x02\x12\x11\n\rVERDICT_PAUSE\x10\x032'
    b'W\n\rReportService\x12F\n\x0bSendReports\x12\x1a.hpt.v1.SendRep'
    b'ortsRequest\x1a\x1b.hpt.v1.SendReportsResponseb\x06proto3'
    , 'hpt/v1/report.proto'
)
globals().update(_names)
