"""Reports the time at which its imports were done."""

import time

import lightning  # noqa: F401
import torch  # noqa: F401

import hpt

hpt.report_metric("loss", time.time())
