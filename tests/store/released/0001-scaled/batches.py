"""It counts batches, and a smaller batch is better at every epoch."""

import sys
from pathlib import Path

import hpt
from hpt import _reporter

_reporter._SLOW_STEP_SECONDS, _reporter._VERDICT_WAIT_SECONDS = 0, 60

size, saved = int(sys.argv[1]), Path(sys.argv[2], "step")
for epoch in range(int(saved.read_text()) + 1 if saved.exists() else 1, 5):
    saved.write_text(str(epoch))
    hpt.report_metric("score", epoch + 8 / size, epoch * 960 // size)
