"""The files that come with a render request. They travel between services under a hash of their content."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

from towerforge import limits
from towerforge.errors import InputError, quote
from towerforge.v1.jobs_pb2 import AssetFiles

_LONGEST_NAME = 1024


@dataclass(frozen=True, eq=False)
class Assets:
    files: Mapping[str, bytes]
    digest: str
    """Empty when there are no files."""

    @classmethod
    def of(cls, files: Mapping[str, bytes]) -> Self:
        files, digest = dict(files), hashlib.sha256()
        check_assets(files)
        for name in sorted(files):
            digest.update(ascii((name, len(files[name]))).encode())
            digest.update(files[name])
        return cls(files, digest.hexdigest() if files else "")

    @classmethod
    def unpack(cls, packed: bytes) -> Self:
        return cls.of(AssetFiles.FromString(packed).files)

    def pack(self) -> bytes:
        return AssetFiles(files=self.files).SerializeToString()


def check_assets(files: Mapping[str, bytes]) -> None:
    """Raises InputError past the limits."""
    if len(files) > limits.MAX_ASSETS:
        raise InputError(f"a request takes at most {limits.MAX_ASSETS} assets")
    for name, data in files.items():
        if not (isinstance(name, str) and 0 < len(name) <= _LONGEST_NAME and isinstance(data, bytes)):
            raise InputError(
                f"the asset {quote(name)} needs bytes, and a name of 1 to {_LONGEST_NAME:,} characters"
            )
    if sum(map(len, files.values())) > limits.MAX_ASSET_BYTES:
        raise InputError(f"a request's assets may hold at most {limits.MAX_ASSET_BYTES:,} bytes in all")


NO_ASSETS = Assets.of({})
