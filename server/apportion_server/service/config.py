"""The server's settings. They check themselves, before any model is loaded."""

import os
import ssl
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import grpc

from apportion.connection import check_token, is_loopback

_CGROUP_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")
_OWN_MIB = 512  # The server's, at rest.


class ConfigError(Exception):
    """The server cannot start as it was told to."""


@dataclass(frozen=True)
class Config:
    """Each field is a flag of `apportion serve`."""

    host: str
    port: int
    metrics_host: str
    metrics_port: int
    tls_cert: Path | None
    tls_key: Path | None
    tls_client_ca: Path | None
    token: str | None = field(repr=False)
    insecure: bool
    max_queue: int
    max_seconds: float
    memory_mib: int | None
    audit_share: float

    def __post_init__(self) -> None:
        if bool(self.tls_cert) != bool(self.tls_key):
            raise ConfigError("--tls-cert and --tls-key go together; give both")
        if self.tls_client_ca and not self.tls_cert:
            raise ConfigError("--tls-client-ca needs --tls-cert and --tls-key")
        try:
            if self.token is not None:
                check_token(self.token)
        except ValueError as error:
            raise ConfigError(str(error)) from None
        is_guarded = self.tls_client_ca or (self.tls_cert and self.token)
        if not (is_guarded or self.insecure or is_loopback(self.host)):
            raise ConfigError(
                f"--host {self.host} is not loopback, so it needs TLS with a token or with "
                "--tls-client-ca. On a network that you trust, --insecure does without"
            )
        self.credentials()

    def credentials(self) -> grpc.ServerCredentials | None:
        if not (self.tls_cert and self.tls_key):
            return None
        try:  # gRPC would only say that it cannot bind.
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(self.tls_cert, self.tls_key, password="")
            if self.tls_client_ca:
                context.load_verify_locations(self.tls_client_ca)
        except OSError as error:
            raise ConfigError(
                f"the TLS files must be PEM, with the certificate's own key: {error}"
            ) from None
        pair = self.tls_key.read_bytes(), self.tls_cert.read_bytes()
        authority = self.tls_client_ca.read_bytes() if self.tls_client_ca else None
        return grpc.ssl_server_credentials([pair], authority, require_client_auth=bool(authority))

    @property
    def memory_bytes(self) -> int:
        """For requests. By default, three quarters of what the machine or the container has free
        of the server itself."""
        if self.memory_mib:
            return self.memory_mib << 20
        limits = [os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")]
        for path in _CGROUP_LIMITS:
            with suppress(OSError, ValueError):
                limits.append(int(Path(path).read_text()))
        return max(min(limits) - (_OWN_MIB << 20), _OWN_MIB << 18) * 3 // 4


def address(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
