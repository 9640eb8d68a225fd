"""A Snowflake target of profiles.yml, as arguments for the connector."""

from __future__ import annotations

import base64
import re
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from airflow_dbtlite.errors import CompileError, WarehouseError, did_you_mean
from airflow_dbtlite.masking import MASK

# These reach the connector under their own names.
_PASSED: dict[str, Any] = {
    **dict.fromkeys(("account", "user", "database", "schema", "warehouse", "role", "authenticator")),
    **dict.fromkeys(("host", "port", "protocol", "proxy_host", "proxy_port")),
    **dict.fromkeys(("workload_identity_provider", "workload_identity_entra_resource")),
    "client_session_keep_alive": False,
    "insecure_mode": False,
    "platform_detection_timeout_seconds": 0.0,
}
_MEMBERS = _PASSED | {
    **dict.fromkeys(("oauth_client_id", "query_tag", "connect_timeout", "reuse_connections")),
    "s3_stage_vpce_dns_name": None,
    "connect_retries": 1,
    "retry_on_database_errors": False,
    "retry_all": False,
}
_SECRETS = ("password", "private_key", "private_key_passphrase", "token", "oauth_client_secret")
_KEYS = (*_MEMBERS, *_SECRETS, "private_key_path", "type", "threads")
_TOKEN_TIMEOUT_SECONDS = 30


def session_parameters(given: Mapping[str, Any]) -> dict[str, Any]:
    """Return the given session parameters, with autocommit on and, by default, detached queries aborted.

    An account may turn autocommit off, and the query of a dead process must not write beside its retry.
    """
    own = {name.upper(): value for name, value in given.items()}
    return {"ABORT_DETACHED_QUERY": True} | own | {"AUTOCOMMIT": True}


def is_refusal(error: BaseException) -> bool:
    """Tell a refused login, which can lock the user out if it is repeated, from one that got no answer."""
    kind = type(error)
    return kind.__module__.startswith("snowflake.") and kind.__name__ in ("DatabaseError", "ProgrammingError")


def target_members(output: Mapping[str, Any]) -> dict[str, Any]:
    for key in ("account", "database", "schema"):
        if output.get(key) is None:
            raise CompileError(f"A snowflake target needs '{key}'. Add it to the profile.")
    names = {key: str(output[key]) for key in ("database", "schema")}
    members = {key: output.get(key, default) for key, default in _MEMBERS.items()}
    return members | names | {"account": str(output["account"]).replace("_", "-")}


class SnowflakeProfile:
    """Checks the settings of a Snowflake target, and connects with them."""

    def __init__(self, output: Mapping[str, Any], project_dir: Path) -> None:
        for key in output:
            if key not in _KEYS:
                hint = did_you_mean(str(key), _KEYS, "Remove it.")
                raise CompileError(f"A snowflake target has no setting '{key}'.{hint}")
        self._target = target = target_members(output)
        self._secrets = {key: str(output[key]) for key in _SECRETS if output.get(key) not in (None, "")}
        self._key_file = (
            output.get("private_key_path")
            and project_dir / Path(str(output["private_key_path"])).expanduser()
        )
        if self._key_file and "private_key" in self._secrets:
            raise CompileError("Give either 'private_key' or 'private_key_path', not both.")
        if bool(target["oauth_client_id"]) != ("oauth_client_secret" in self._secrets):
            raise CompileError("'oauth_client_id' and 'oauth_client_secret' go together. Give both.")
        if self._authenticator == "oauth" and "token" not in self._secrets:
            raise CompileError("`authenticator: oauth` needs a 'token'. Add it to the profile.")
        for key in ("connect_retries", "connect_timeout"):
            if not str(target[key] or 0).isdecimal():
                raise CompileError(f"'{key}' must be a whole number.")

    @property
    def _authenticator(self) -> str:
        return str(self._target["authenticator"] or "").lower()

    def connect(self) -> Any:
        from snowflake.connector.errors import Error

        target, retries = self._target, int(self._target["connect_retries"] or 0)
        pause, attempt = target["connect_timeout"], 0  # under dbt too it is a pause, and no limit
        while True:
            try:
                return self._connect()
            except (Error, OSError) as error:
                refused = is_refusal(error)
                if attempt == retries or (
                    refused and not (target["retry_all"] or target["retry_on_database_errors"])
                ):
                    raise WarehouseError(self._masked(str(error))) from None
                time.sleep(attempt**2 if pause is None else int(pause or 0))
                attempt += 1

    def _connect(self) -> Any:
        from snowflake.connector import connect

        target = self._target
        arguments = {key: target[key] for key in _PASSED if target[key] is not None}
        parameters = session_parameters({})
        if target["s3_stage_vpce_dns_name"]:
            parameters["S3_STAGE_VPCE_DNS_NAME"] = target["s3_stage_vpce_dns_name"]
        if not arguments["insecure_mode"]:
            del arguments["insecure_mode"]  # the connector warns of the name alone
        return connect(
            **arguments | self._credentials(), session_parameters=parameters, application="dbtlite"
        )

    def _credentials(self) -> dict[str, Any]:
        found: dict[str, Any] = {
            key: self._secrets[key] for key in ("password", "token") if key in self._secrets
        }
        if self._key_file or "private_key" in self._secrets:
            found["private_key"] = self._private_key()
        if self._authenticator == "oauth" and self._target["oauth_client_id"]:
            found["token"] = self._access_token()
        if self._authenticator == "jwt":  # dbt's name for an access token that is used as it is
            found["authenticator"] = "oauth"
        if self._authenticator:
            # Otherwise each thread would open a browser, or ask for a second factor.
            found |= {"client_store_temporary_credential": True, "client_request_mfa_token": True}
        return found

    def _private_key(self) -> bytes:
        from cryptography.hazmat.primitives import serialization as keys

        passphrase = self._secrets.get("private_key_passphrase", "").encode() or None
        try:
            data = self._key_file.read_bytes() if self._key_file else self._secrets["private_key"].encode()
            if b"-----BEGIN" in data:
                key = keys.load_pem_private_key(data, passphrase)
            else:
                key = keys.load_der_private_key(base64.b64decode(data), passphrase)
        except OSError as error:
            raise CompileError(f"The file of 'private_key_path' cannot be read: {error.strerror}.") from None
        except (TypeError, ValueError):
            raise CompileError(
                "The private key cannot be read. It must be PEM or base64 of DER, "
                "with 'private_key_passphrase' set if and only if it is encrypted."
            ) from None
        return key.private_bytes(keys.Encoding.DER, keys.PrivateFormat.PKCS8, keys.NoEncryption())

    def _access_token(self) -> str:
        import requests

        target = self._target
        host = target["host"] or f"{target['account']}.snowflakecomputing.com"
        response = requests.post(
            f"{target['protocol'] or 'https'}://{host}:{target['port'] or 443}/oauth/token-request",
            data={"grant_type": "refresh_token", "refresh_token": self._secrets["token"]},
            auth=(str(target["oauth_client_id"]), self._secrets["oauth_client_secret"]),
            timeout=_TOKEN_TIMEOUT_SECONDS,
        )
        if response.status_code >= 500 or response.status_code == 429:
            response.raise_for_status()  # not a refusal, so the login is tried again
        if not response.ok or not (token := response.json().get("access_token")):
            raise WarehouseError(
                f"The refresh token was refused (HTTP {response.status_code}). "
                "Check 'token', which expires, 'oauth_client_id' and 'oauth_client_secret'."
            )
        self._secrets["access_token"] = token
        return str(token)

    def _masked(self, text: str) -> str:
        for secret in self._secrets.copy().values():
            text = re.sub(rf"(?<!\w){re.escape(secret)}(?!\w)", MASK, text)
        return text
