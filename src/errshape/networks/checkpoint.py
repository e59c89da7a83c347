"""A model's files, in a folder or on the Hugging Face hub: JSON and safetensors, nothing else."""

import hashlib
import json
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from errshape.errors import InputError, first_line, needs_extra
from errshape.hashing import file_hash

with needs_extra("networks"):
    import torch
    from huggingface_hub import HfApi, hf_hub_download
    from safetensors.torch import load_file

WEIGHTS = "model.safetensors"
SHARDS = f"{WEIGHTS}.index.json"
CONVERTER = "SFconvertbot"


@dataclass(frozen=True)
class Checkpoint:
    """``place`` is a folder, or a repository's name. Files are downloaded as they are asked for."""

    place: Path | str
    revision: str | None = None

    def file(self, name: str) -> Path:
        if isinstance(self.place, Path):
            if not (self.place / name).is_file():
                raise InputError(
                    f"There is no {self.place / name}. A model's folder holds config.json and "
                    f"{WEIGHTS}, as save_pretrained (transformers) and save_for_hf (timm) write "
                    "them. Pickled weights are never loaded."
                )
            return self.place / name
        try:
            return Path(hf_hub_download(self.place, name, revision=self.revision))
        except Exception as error:  # the hub's client raises its own errors and its transport's
            raise InputError(
                f"{name} of '{self.place}' could not be had from the Hugging Face hub "
                f"({first_line(error)}). Check the name and the connection, or give a local "
                "folder."
            ) from error

    def json(self, name: str) -> dict[str, Any]:
        content = self.file(name).read_bytes()
        try:
            return dict(json.loads(content))
        except (ValueError, TypeError) as error:
            raise InputError(f"{name} of {self.place} is no JSON object ({error}).") from error

    @cached_property
    def weight_files(self) -> list[Path]:
        """The safetensors of this revision or, where it has only pickles, of their conversion."""
        try:
            return self._safetensors()
        except InputError as absent:
            if isinstance(self.place, Path):
                raise
            if self.revision is None and (request := _conversion(self.place)):
                return Checkpoint(self.place, request)._safetensors()
            raise InputError(
                f"The hub gave no {WEIGHTS} for '{self.place}' "
                f"({first_line(absent.__cause__ or absent)}). Check the connection, or give a "
                "local folder. Pickled weights are never loaded: if the safetensors are on a pull "
                f"request, name that, as {self.place}@refs/pr/NUMBER."
            ) from absent.__cause__

    def _safetensors(self) -> list[Path]:
        """One file or, for a large model, the shards that its index names."""
        try:
            return [self.file(WEIGHTS)]
        except InputError as absent:
            try:
                shards = self.json(SHARDS)["weight_map"].values()
            except InputError:
                raise absent from absent.__cause__
        return [self.file(Path(name).name) for name in sorted(set(shards))]

    def weights(self) -> dict[str, torch.Tensor]:
        return {key: each for path in self.weight_files for key, each in load_file(path).items()}

    def weights_hash(self) -> str:
        """The file's SHA-256, or that of the shards' hashes in a row."""
        hashes = [file_hash(path) for path in self.weight_files]
        return hashlib.sha256("".join(hashes).encode()).hexdigest() if hashes[1:] else hashes[0]


def _conversion(repository: str) -> str | None:
    """The pull request in which the hub's own bot converted today's weights to safetensors.

    transformers looks there too. Anyone else's request could hold other weights, as could one
    that was made from an earlier commit.
    """
    hub = HfApi()
    with suppress(Exception):  # the hub's client raises its own errors and its transport's
        main = hub.list_repo_commits(repository)[0].commit_id
        for request in hub.get_repo_discussions(
            repository, author=CONVERTER, discussion_type="pull_request", discussion_status="open"
        ):
            commits = hub.list_repo_commits(repository, revision=request.git_reference)
            if request.author == CONVERTER and commits[1].commit_id == main:
                return request.git_reference
    return None
