"""A folder and a bucket behave alike."""

import socket

import pytest

from servers import free_port
from tightrope.algorithms.stores import StoreError, open_store


@pytest.fixture(params=["folder", "bucket"])
def store(request, s3, folder):
    return open_store(str(folder) if request.param == "folder" else f"s3://bucket/{folder.name}")


def test_files_are_kept_listed_and_deleted_by_their_keys(store):
    assert (store.get("a/1"), store.keys("a")) == (None, [])
    for key in ("a/2", "a/1", "ab/1", "a/1"):
        store.put(key, key.encode())
    assert (store.get("a/1"), store.keys("a")) == (b"a/1", ["a/1", "a/2"])
    for key in ("a/1", "a/1"):
        store.delete(key)
    assert store.keys("a") == ["a/2"]
    store.clear("a")
    assert (store.keys("a"), store.keys("ab")) == ([], ["ab/1"])


def test_only_the_first_creates_a_file(store):
    assert [store.create("key", own) for own in (b"1", b"2", b"1")] == [True, False, True]
    assert store.get("key") == b"1"


def test_a_missing_bucket_and_a_dead_server_are_errors_and_not_empty_stores(s3, monkeypatch):
    with pytest.raises(StoreError, match=r"cannot read s3://nowhere/x: .*NoSuchBucket"):
        open_store("s3://nowhere/x").get("key")
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{free_port()}")
    with pytest.raises(StoreError, match="Could not connect"):
        open_store("s3://bucket/x").get("key")


def test_with_no_credentials_no_metadata_address_is_asked(s3, folder, monkeypatch):
    # The address that boto3 would ask is pointed at a listener of the test's own.
    with socket.create_server(("127.0.0.1", 0)) as metadata:
        address = f"http://127.0.0.1:{metadata.getsockname()[1]}"
        monkeypatch.setenv("AWS_EC2_METADATA_SERVICE_ENDPOINT", address)
        monkeypatch.setenv("HOME", str(folder))
        for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_EC2_METADATA_DISABLED"):
            monkeypatch.delenv(name, raising=False)
        with pytest.raises(StoreError, match="has no credentials"):
            open_store("s3://bucket/x").get("key")
        metadata.setblocking(False)
        with pytest.raises(BlockingIOError):
            metadata.accept()
