"""Download a model's files from the Hugging Face hub."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from camer_integrations.errors import ModelError

_CREDENTIALS = re.compile(r"://\S*@")  # an error may quote a proxy's URL


def fetch(repository: str, revision: str, filename: str, remedy: str = "") -> Path:
    """Return the local path of a model's file, downloading it if it is not cached.

    `revision` must be a commit hash, so that a cached file is found without the network or the hub's slow imports.
    `remedy` is added to the advice in the error if the download fails.
    """
    import huggingface_hub.constants

    folder = Path(huggingface_hub.constants.HF_HUB_CACHE, f"models--{repository.replace('/', '--')}")
    with downloading(repository, filename, remedy):
        if (cached := folder / "snapshots" / revision / filename).is_file():
            return cached
        headers = {"user-agent": "camer"}
        return Path(huggingface_hub.hf_hub_download(repository, filename, revision=revision, headers=headers))


@contextmanager
def downloading(repository: str, filename: str, remedy: str = "") -> Iterator[None]:
    """Turn a failed download into a `ModelError` with the root cause, since the hub's error blames the connection."""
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
        detail = _CREDENTIALS.sub("://", " ".join(str(cause).split()))
        raise ModelError(
            f"Cannot download {filename} of {repository} from huggingface.co "
            f"({type(cause).__name__}: {detail}). {advice}{remedy}."
        ) from error
