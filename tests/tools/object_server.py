"""Runs MinIO or Azurite on loopback until standard input closes.

Prints the `stage_info` of a PUT's reply that leads there, and a URL with `{}` for a name that reads an object back.
Each line of input then names a folder, whose files go into a private bucket that the printed variables open.
"""

import base64
import hmac
import json
import os
import random
import secrets
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlencode

BUCKET, PRIVATE, REGION = "stage", "lake", "eu-west-1"


@contextmanager
def serving(command: list[str], settings: dict[str, str]) -> Iterator[str]:
    """`{port}` and `{folder}` in the command stand for a free port and an empty folder."""
    port = free_port()
    with tempfile.TemporaryDirectory() as folder:
        command = [command[0], *(word.format(port=port, folder=folder) for word in command[1:])]
        environment = {"PATH": os.environ["PATH"], "HOME": folder, **settings}
        server = subprocess.Popen(
            command, cwd=folder, env=environment, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL
        )
        try:
            while not is_listening(port):
                if server.poll() is not None:
                    sys.exit(f"{command[0]} ended with status {server.returncode}")
                time.sleep(0.05)
            yield f"http://127.0.0.1:{port}"
        finally:
            server.kill()
            server.wait()


def free_port() -> int:
    """Below those that the system hands out, which another test could get before the server has started."""
    for port in random.sample(range(10_000, 32_768), 100):
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port
    sys.exit("found no free port")


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def announce(stage_info: dict[str, Any], read: str, variables: dict[str, str]) -> None:
    stage_info = {"location": f"{BUCKET}/in/", **stage_info}
    print(json.dumps({"stage_info": stage_info, "read": read, "variables": variables}), flush=True)


def store_folders(put: Callable[[str, bytes], object]) -> None:
    for line in sys.stdin:
        folder = Path(line.strip())
        for file in filter(Path.is_file, folder.rglob("*")):
            put(str(file.relative_to(folder.parent)), file.read_bytes())
        print(flush=True)


def minio(program: str) -> None:
    import boto3

    password = secrets.token_hex(16)
    settings = {"ROOT_USER": "root", "ROOT_PASSWORD": password, "SITE_REGION": REGION}
    settings |= {"UPDATE": "off", "BROWSER": "off", "CALLHOME_ENABLE": "off"}
    command = [program, "server", "--quiet", "--address", "127.0.0.1:{port}", "{folder}/data"]
    with serving(command, {f"MINIO_{name}": value for name, value in settings.items()}) as origin:
        session = boto3.Session("root", password, region_name=REGION)
        s3, sts = session.client("s3", endpoint_url=origin), session.client("sts", endpoint_url=origin)
        for name in (BUCKET, PRIVATE):
            s3.create_bucket(Bucket=name)
        public = {"Effect": "Allow", "Principal": "*", "Action": "s3:GetObject", "Resource": f"arn:aws:s3:::{BUCKET}/*"}
        s3.put_bucket_policy(Bucket=BUCKET, Policy=json.dumps({"Version": "2012-10-17", "Statement": [public]}))
        # Temporary credentials, as Snowflake gives.
        role = sts.assume_role(RoleArn="arn:minio:iam:::role/any", RoleSessionName="upload")["Credentials"]
        creds = {
            "AWS_KEY_ID": role["AccessKeyId"],
            "AWS_SECRET_KEY": role["SecretAccessKey"],
            "AWS_TOKEN": role["SessionToken"],
        }
        variables = {"AWS_ACCESS_KEY_ID": "root", "AWS_SECRET_ACCESS_KEY": password}
        variables |= {"AWS_ENDPOINT_URL": origin, "AWS_REGION": REGION}
        announce({"endPoint": origin, "region": REGION, "creds": creds}, f"{origin}/{BUCKET}/in/{{}}", variables)
        store_folders(lambda name, content: s3.put_object(Bucket=PRIVATE, Key=name, Body=content))


def azurite(program: str) -> None:
    account, key = "account", secrets.token_bytes(32)
    command = [program, "--blobHost", "127.0.0.1", "--blobPort", "{port}", "--silent", "--inMemoryPersistence"]
    command += ["--disableTelemetry", "--skipApiVersionCheck"]
    with serving(command, {"AZURITE_ACCOUNTS": f"{account}:{base64.b64encode(key).decode()}"}) as origin:
        # An account SAS, its fields in the order in which they are signed.
        fields = {
            "sp": "rwlc",
            "ss": "b",
            "srt": "co",
            "st": "",
            "se": "2999-01-01T00:00:00Z",
            "sip": "",
            "spr": "",
            "sv": "2019-12-12",
        }
        signature = hmac.digest(key, "\n".join([account, *fields.values(), ""]).encode(), "sha256")
        sas = urlencode({name: value for name, value in fields.items() if value} | {"sig": base64.b64encode(signature)})

        def put(path: str, content: bytes | None = None) -> None:
            headers = {} if content is None else {"x-ms-blob-type": "BlockBlob", "content-type": "text/plain"}
            request = urllib.request.Request(f"{origin}/{account}/{path}{sas}", content, headers, method="PUT")
            urllib.request.urlopen(request).close()

        for name in (BUCKET, PRIVATE):
            put(f"{name}?restype=container&")
        info = {"endPoint": origin, "storageAccount": account, "creds": {"AZURE_SAS_TOKEN": f"?{sas}"}}
        string = f"AccountName={account};AccountKey={base64.b64encode(key).decode()};BlobEndpoint={origin}/{account}"
        announce(info, f"{origin}/{account}/{BUCKET}/in/{{}}?{sas}", {"AZURE_STORAGE_CONNECTION_STRING": string})
        store_folders(lambda name, content: put(f"{PRIVATE}/{quote(name)}?", content))


if __name__ == "__main__":
    os.environ |= {"no_proxy": "127.0.0.1", "AWS_EC2_METADATA_DISABLED": "true"}
    {"minio": minio, "azurite": azurite}[sys.argv[1]](sys.argv[2])
