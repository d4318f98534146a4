"""ONNX Runtime, with its telemetry off unless the user has chosen otherwise, and the files that it runs."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from camer_integrations.errors import ModelError

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # read on import: without it, a device id is written
import onnxruntime

__all__ = ["downloading", "fetch", "onnxruntime"]

if os.environ["ORT_DISABLE_TELEMETRY"] != "0":
    onnxruntime.disable_telemetry_events()


def fetch(repository: str, revision: str, filename: str, remedy: str = "") -> Path:
    """`revision` is a commit. Once the file is here, neither the network nor the hub's slow imports are needed."""
    import huggingface_hub.constants

    folder = Path(huggingface_hub.constants.HF_HUB_CACHE, f"models--{repository.replace('/', '--')}")
    with downloading(repository, filename, remedy):
        if (cached := folder / "snapshots" / revision / filename).is_file():
            return cached
        headers = {"user-agent": "camer"}
        return Path(huggingface_hub.hf_hub_download(repository, filename, revision=revision, headers=headers))


@contextmanager
def downloading(repository: str, filename: str, remedy: str = "") -> Iterator[None]:
    """Turn a failed download into an error that gives the first cause, since the hub's own blames the connection."""
    try:
        yield
    except Exception as error:
        cause: BaseException = error
        while cause.__cause__:
            cause = cause.__cause__
        is_about_a_file = isinstance(cause, OSError) and cause.filename
        advice = (
            "Set HF_HOME or HF_HUB_CACHE to a folder that can be written"
            if is_about_a_file
            else "Fix that and try again"
        )
        raise ModelError(
            f"Cannot download {filename} of {repository} from huggingface.co "
            f"({type(cause).__name__}: {' '.join(str(cause).split())}). {advice}{remedy}."
        ) from error
