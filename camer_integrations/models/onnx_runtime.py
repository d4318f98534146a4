"""ONNX Runtime, with its telemetry off unless the user has chosen otherwise."""

import os

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # must precede the import, which otherwise writes a device id
import onnxruntime

__all__ = ["onnxruntime"]

if os.environ["ORT_DISABLE_TELEMETRY"] != "0":
    onnxruntime.disable_telemetry_events()
