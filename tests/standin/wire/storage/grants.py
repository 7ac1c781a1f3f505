"""PUT's reply: a place, credentials for it, and key material."""

import base64
import glob
import secrets
from urllib.parse import quote

from standin.statements.put import Destination
from standin.wire.state import Grant, Json, Query, Request, State

BUCKET, AZURE_ACCOUNT, REGION = "sfc-stage", "standin", "us-west-2"
CLOUDS = ("s3", "azure", "gcs", "gcs-presigned")


def _cloud(query: Query, request: Request) -> str:
    # Snowflake's drivers insist on https for everything but a presigned URL.
    is_driver = request.headers.get("user-agent", "").startswith("PythonConnector")
    return str(query.login.user.storage.get("cloud") or ("gcs-presigned" if is_driver else "s3"))


def signed_name(grant: Grant) -> str:
    """A URL is for one file. Version 5 of the driver does not ask again for each file of a pattern."""
    matches = glob.glob(grant.destination.source)
    return (matches[0] if len(matches) == 1 else grant.destination.source).rpartition("/")[2]


def _stage_info(state: State, grant: Grant) -> Json:
    info: Json = {
        "locationType": grant.cloud.removesuffix("-presigned").upper(),
        "location": f"{BUCKET}/{grant.prefix}",
        "path": grant.prefix,
        "region": REGION,
        "endPoint": state.storage_origin,
        "storageAccount": None,
        "presignedUrl": None,
        "isClientSideEncrypted": grant.master_key is not None,
        "creds": {},
    }
    match grant.cloud:
        case "s3":
            info["creds"] = {"AWS_KEY_ID": "STANDIN", "AWS_SECRET_KEY": grant.secret, "AWS_TOKEN": grant.token}
        case "azure":
            info["storageAccount"] = AZURE_ACCOUNT
            info["creds"] = {"AZURE_SAS_TOKEN": f"?sv=2023-11-03&sp=rw&sig={quote(grant.token, safe='')}"}
        case "gcs":
            info["creds"] = {"GCS_ACCESS_TOKEN": grant.token}
        case _:
            path = quote(f"/{BUCKET}/{grant.prefix}{signed_name(grant)}")
            info["presignedUrl"] = f"{state.storage_origin}{path}?X-Goog-Signature={quote(grant.token, safe='')}"
    return info


def data(state: State, query: Query, request: Request, destination: Destination) -> Json:
    settings = query.login.user.storage
    with state.lock:
        stage = state.stage_ids.setdefault(destination.stage_folder, secrets.token_hex(8))
        grant = query.grant = query.grant or Grant(
            query=query,
            destination=destination,
            cloud=_cloud(query, request),
            prefix=f"stages/{stage}/{destination.prefix}",
            master_key=secrets.token_bytes(settings.get("key_bytes", 16)) if destination.encrypted else None,
            token=f"storage-secret+{secrets.token_hex(16)}=",
            secret=f"storage-secret/{secrets.token_hex(16)}",
        )
        state.grants[grant.token] = grant
    material = None
    if grant.master_key:
        # Version 5 of Snowflake's driver takes only text, and the others are known to take a number.
        key_id = "7" if request.headers.get("user-agent", "").startswith("PythonConnector/5.") else 7
        key = base64.b64encode(grant.master_key).decode()
        material = {"queryStageMasterKey": key, "queryId": query.id, "smkId": key_id}
    return {
        "command": "UPLOAD",
        "src_locations": [destination.source],
        "autoCompress": destination.compress,
        "sourceCompression": destination.compression,
        "overwrite": destination.overwrite,
        "parallel": 4,
        "threshold": 200 << 20,
        "encryptionMaterial": material,
        "stageInfo": _stage_info(state, grant) | settings.get("stage_info", {}),
        **settings.get("reply", {}),
    }
