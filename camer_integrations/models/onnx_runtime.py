"""ONNX Runtime, with its telemetry off unless the user has chosen otherwise."""

import os

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # read on import: without it, a device id is written
import onnxruntime

__all__ = ["onnxruntime"]

if os.environ["ORT_DISABLE_TELEMETRY"] != "0":
    onnxruntime.disable_telemetry_events()
