"""Download a model's files from the Hugging Face hub."""

from pathlib import Path

from camer_integrations.errors import ModelError


def fetch(repository: str, revision: str, filename: str, remedy: str = "") -> Path:
    """`revision` is a commit. Once the file is here, neither the network nor the hub's slow imports are needed."""
    import huggingface_hub.constants

    folder = Path(huggingface_hub.constants.HF_HUB_CACHE, f"models--{repository.replace('/', '--')}")
    if (cached := folder / "snapshots" / revision / filename).is_file():
        return cached
    try:
        headers = {"user-agent": "camer"}
        return Path(huggingface_hub.hf_hub_download(repository, filename, revision=revision, headers=headers))
    except Exception as error:
        raise ModelError(
            f"Cannot download {filename} of {repository} from huggingface.co ({type(error).__name__}). "
            f"{_advice(error)}{remedy}."
        ) from error


def _advice(error: Exception) -> str:
    """A network error's own text is left out: it may show a proxy's password."""
    if isinstance(error, ImportError):  # a SOCKS proxy needs a package of its own
        return f"{str(error).rstrip('.')}. Install what is missing"
    if isinstance(error, OSError) and error.filename:
        return f"Cannot use {error.filename}: {error.strerror}. Set HF_HOME to a folder that can be written to"
    return "Check the connection"
