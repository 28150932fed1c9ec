"""A place in an object store, with as much of pathlib as we use. Arrow loads at the first request."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple
from urllib.parse import unquote

from tfx_linear.spec.errors import InputError, did_you_mean
from tfx_linear.spec.urls import Url, UrlParts

CONNECT_SECONDS = 5
STALL_SECONDS = 10  # Without a byte. A slow transfer may take as long as it needs.
ATTEMPTS = 3
PART_BYTES = 32 << 20  # Of one request.
S3_OPTIONS = ("region", "endpoint_override", "scheme", "allow_bucket_creation", "allow_bucket_deletion")
ADVICE = {
    "ACCESS_DENIED|SIGNATURE|ACCESS_KEY|InvalidAccessKeyId|HTTP status 40[13]": "Check the keys, and what they may do.",
    "NETWORK_CONN|curlCode|HTTP error|max_retries": "Check the address, and that the server is up. Then run again.",
}


class RemoteStat(NamedTuple):
    st_size: int
    st_mtime_ns: int


@dataclass(frozen=True, eq=False)
class RemotePath:
    """It holds no secret. A failed request is an InputError, but for a missing object's FileNotFoundError."""

    url: Url  # Of the store.
    key: str  # The path that `filesystem` takes: bucket/folder/name.
    listed: Any = field(default=None, repr=False)  # From `iterdir`: its kind and its RemoteStat.

    def __str__(self) -> str:
        return f"{self.url.revealed().scheme}://{self.key}"

    def __eq__(self, other: object) -> bool:
        """An object is the same through any URL of its store."""
        if not isinstance(other, RemotePath) or self.key != other.key:
            return False
        return self.url == other.url or self._store == other._store

    def __hash__(self) -> int:
        return hash(self.key)

    def __truediv__(self, name: str | os.PathLike[str]) -> "RemotePath":
        return self._at(self._pure / name)

    @property
    def filesystem(self) -> Any:
        """Of `pyarrow.fs`. Call it within `naming_faults`."""
        return _connect(str(self.url.revealed()))[0]

    @property
    def name(self) -> str:
        return self._pure.name

    @property
    def suffix(self) -> str:
        return self._pure.suffix

    @property
    def parts(self) -> tuple[str, ...]:
        return self._pure.parts

    @property
    def parent(self) -> "RemotePath":
        return next(iter(self.parents), self)

    @property
    def parents(self) -> list["RemotePath"]:
        """Up to the bucket."""
        return [self._at(parent) for parent in self._pure.parents if parent != PurePosixPath()]

    def with_name(self, name: str) -> "RemotePath":
        return self._at(self._pure.with_name(name))

    def is_relative_to(self, other: "Path | RemotePath") -> bool:
        return isinstance(other, RemotePath) and self._pure.is_relative_to(other.key)

    def exists(self) -> bool:
        return self._status()[0] != "NotFound"

    def is_file(self) -> bool:
        return self._status()[0] == "File"

    def is_dir(self) -> bool:
        return self._status()[0] == "Directory"

    def is_symlink(self) -> bool:
        return False

    def stat(self) -> RemoteStat:
        kind, status = self._status()
        if kind == "NotFound":
            raise FileNotFoundError(2, "No such object", str(self))
        return status

    def iterdir(self) -> Iterator["RemotePath"]:
        """Its paths answer `is_file`, `is_dir` and `stat` without a request."""
        from pyarrow.fs import FileSelector

        with self.naming_faults():
            found = self.filesystem.get_file_info(FileSelector(self.key))
        return (RemotePath(self.url, info.path, _status_of(info)) for info in found)

    def read_bytes(self) -> bytes:
        with self.naming_faults(), self.filesystem.open_input_file(self.key) as file:
            return file.read()

    def download(self, target: Path) -> None:
        with self.naming_faults(), self.filesystem.open_input_file(self.key) as file, target.open("wb") as copy:
            while part := file.read_buffer(PART_BYTES):
                copy.write(part)

    def version(self) -> str:
        """It changes with the content, and costs no download. An object's time has whole seconds, and would not do."""
        with self.naming_faults(), self.filesystem.open_input_file(self.key) as file:
            tags = {name.lower(): value for name, value in file.metadata().items()}
            tag = tags.get("etag") or tags.get("generation") or (self.key, self._at(self._pure).stat().st_mtime_ns)
            return f"{file.size()} {tag!r}"

    def storage_options(self) -> dict[str, str]:
        """With the secrets, as Rust's object_store takes them, and so deltalake. Its URL is `str(self)`."""
        parts = self.url.revealed()
        limits = {"connect_timeout": f"{CONNECT_SECONDS}s", "max_retries": str(ATTEMPTS - 1)}
        limits |= {"timeout": f"{3 * STALL_SECONDS}s", "retry_timeout": f"{STALL_SECONDS}s"}
        if parts.scheme != "s3":
            return limits
        given = _s3_options(parts)
        names = {"access_key": "access_key_id", "secret_key": "secret_access_key", "region": "region"}
        options = {f"aws_{theirs}": given[ours] for ours, theirs in names.items() if ours in given}
        if endpoint := given.get("endpoint_override"):
            options["aws_endpoint_url"] = (
                endpoint if "://" in endpoint else f"{given.get('scheme', 'https')}://{endpoint}"
            )
            options["aws_allow_http"] = "true"
        return limits | options

    @contextmanager
    def naming_faults(self, verb: str = "read") -> Iterator[None]:
        try:
            yield
        except FileNotFoundError:
            raise
        except (OSError, ValueError, NotImplementedError) as error:  # Arrow's errors are of these kinds.
            if getattr(error, "errno", None):  # Of the local disk.
                raise
            raise self.fault(error, verb) from None

    def fault(self, error: Exception, verb: str = "read") -> InputError:
        return _fault(self.url.revealed(), f"{self} cannot be {verb}", error)

    @property
    def _store(self) -> tuple[str, str, str]:
        parts = self.url.revealed()
        endpoint = (_s3_options(parts) if parts.scheme == "s3" else parts.options).get("endpoint_override", "")
        return parts.scheme, parts.place.partition("/")[0], endpoint.rpartition("://")[2].rstrip("/")

    @property
    def _pure(self) -> PurePosixPath:
        return PurePosixPath(self.key)

    def _at(self, path: PurePosixPath) -> "RemotePath":
        return replace(self, key=str(path), listed=None)

    def _status(self) -> tuple[str, RemoteStat]:
        with self.naming_faults():
            return self.listed or _status_of(self.filesystem.get_file_info(self.key))


type AnyPath = Path | RemotePath


def located(place: Path | Url) -> AnyPath:
    """What a key of the spec names. For S3, this asks nothing of the network."""
    if isinstance(place, Path):
        return place
    parts = place.revealed()
    if parts.scheme == "s3":
        return RemotePath(place, unquote(parts.place).strip("/"))
    try:
        return RemotePath(place, _connect(str(parts))[1].rstrip("/"))
    except (OSError, ValueError, NotImplementedError) as error:
        raise _fault(parts, f"{place} cannot be opened", error) from None


def _fault(parts: UrlParts, what: str, error: Exception) -> InputError:
    cause = re.sub(
        r"^.*(?:: (?=AWS Error)|Generic \w+ error: )", "", parts.scrub(str(error)).strip().partition("\n")[0]
    )[:300]
    advice = next((f"\n  {text}" for signs, text in ADVICE.items() if re.search(signs, cause)), "")
    return InputError(f"{what}: {cause}{advice}")


def _status_of(info: Any) -> tuple[str, RemoteStat]:
    return info.type.name, RemoteStat(info.size or 0, info.mtime_ns or 0)


@cache
def _connect(url: str) -> tuple[Any, str]:
    """The file system, and the URL's path within it."""
    from pyarrow import fs

    parts = UrlParts.of(url)
    if parts.scheme != "s3":
        limit = {"retry_limit_seconds": str(ATTEMPTS * STALL_SECONDS)} if parts.scheme in ("gs", "gcs") else {}
        return fs.FileSystem.from_uri(str(parts.escaped()._replace(options=limit | parts.options)))
    # Not `from_uri`, which takes no time limits.
    options = _s3_options(parts)
    options["region"] = options.get("region") or fs.resolve_s3_region(parts.place.partition("/")[0])
    retries = fs.AwsStandardS3RetryStrategy(ATTEMPTS)
    limits = {"connect_timeout": CONNECT_SECONDS, "request_timeout": STALL_SECONDS, "retry_strategy": retries}
    return fs.S3FileSystem(**options, **limits), unquote(parts.place)


def _s3_options(parts: UrlParts) -> dict[str, Any]:
    """Those of the URL, then AWS's variables. Keys that neither gives are left to AWS's own search."""
    for name in sorted(parts.options.keys() - S3_OPTIONS):
        raise InputError(f'{parts.hidden()} has the unknown option "{name}".{did_you_mean(name, S3_OPTIONS)}')
    endpoint = os.environ.get("AWS_ENDPOINT_URL_S3") or os.environ.get("AWS_ENDPOINT_URL")
    region = os.environ.get("AWS_REGION") or os.environ.get("AWS_DEFAULT_REGION")
    options: dict[str, Any] = {"endpoint_override": endpoint, "region": region}
    options |= {"access_key": unquote(parts.user), "secret_key": unquote(parts.password or "")}
    for name, value in parts.options.items():
        options[name] = value.lower() in ("true", "1") if name.startswith("allow_") else unquote(value)
    if options["endpoint_override"]:  # Only AWS could be asked for the region, and it does not have this bucket.
        options["region"] = options["region"] or "us-east-1"
    return {name: value for name, value in options.items() if value}
