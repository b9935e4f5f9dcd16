"""A store in an S3 bucket. The endpoint and the credentials are this machine's AWS settings."""

import hashlib
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import boto3
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError, NoCredentialsError
from filelock import FileLock

from tightrope.algorithms.stores.base import StoreError

#: Tries of a request. Once a bucket has answered, an outage of about a minute is sat out.
FIRST_TRIES, TRIES = 2, 10
#: The most requests at one time.
CONNECTIONS = 16
NO_CREDENTIALS = (
    "this machine has no credentials. Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or "
    "AWS_PROFILE, or AWS_EC2_METADATA_DISABLED=false to use an EC2 instance's role"
)


class BucketStore:
    def __init__(self, location: str) -> None:
        self.location = location
        self._bucket, _, prefix = location.partition("://")[2].partition("/")
        self._prefix = f"{prefix.strip('/')}/".lstrip("/")
        self._client_with = cache(_client)
        self._tries = FIRST_TRIES

    def get(self, key: str) -> bytes | None:
        with self._trying("read", "NoSuchKey") as client:
            return client.get_object(**self._object(key))["Body"].read()
        return None

    def put(self, key: str, content: bytes) -> None:
        with self._trying("write to") as client:
            client.put_object(**self._object(key), Body=content)

    def create(self, key: str, content: bytes) -> bool:
        with self._trying("write to", "PreconditionFailed") as client:
            client.put_object(**self._object(key), Body=content, IfNoneMatch="*")
            return True
        # A write whose answer was lost is refused when it is tried again.
        return self.get(key) == content

    def keys(self, folder: str) -> list[str]:
        with self._trying("read") as client:
            listing = client.get_paginator("list_objects_v2")
            pages = listing.paginate(Bucket=self._bucket, Prefix=f"{self._prefix}{folder}/")
            found = (own["Key"] for page in pages for own in page.get("Contents", ()))
            return sorted(key.removeprefix(self._prefix) for key in found)

    def delete(self, key: str) -> None:
        with self._trying("write to") as client:
            client.delete_object(**self._object(key))

    def clear(self, folder: str) -> None:
        for key in self.keys(folder):
            self.delete(key)

    def lock(self, key: str) -> FileLock:
        name = hashlib.sha256(f"{Path.home()} {self.location}/{key}".encode()).hexdigest()[:20]
        return FileLock(Path(tempfile.gettempdir(), f"tightrope-{name}.lock"))

    def _object(self, key: str) -> dict[str, str]:
        return {"Bucket": self._bucket, "Key": self._prefix + key}

    @contextmanager
    def _trying(self, action: str, expected: str = "") -> Iterator[Any]:
        """Yields a client. A refusal with the `expected` code only ends the block."""
        try:
            yield self._client_with(self._tries)
        except ClientError as error:
            refusal = error.response["Error"]
            if refusal.get("Code") != expected:
                cause = f"{refusal.get('Message')} ({refusal.get('Code')})"
                raise StoreError(f"cannot {action} {self.location}: {cause}") from None
        except (BotoCoreError, ValueError) as error:
            cause = NO_CREDENTIALS if isinstance(error, NoCredentialsError) else str(error)
            raise StoreError(f"cannot {action} {self.location}: {cause}") from None
        self._tries = TRIES


def _client(tries: int) -> Any:
    session = boto3.Session()
    # With no credentials, boto3 would ask the cloud's metadata address for some.
    if "AWS_EC2_METADATA_DISABLED" not in os.environ:
        session._session.get_component("credential_provider").remove("iam-role")
    config = Config(
        retries={"mode": "standard", "total_max_attempts": tries},
        connect_timeout=10,
        max_pool_connections=CONNECTIONS,
        # Not every S3-compatible server takes the checksums that AWS does.
        request_checksum_calculation="when_required",
        response_checksum_validation="when_required",
    )
    return session.client("s3", config=config)
