"""A throwaway certificate authority, for clusters and for the servers that they call."""

from __future__ import annotations

import ipaddress
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

_LIFETIME = timedelta(days=365)
_CLOCK_SKEW = timedelta(hours=1)


@dataclass(frozen=True)
class Credential:
    """A certificate and its private key, as PEM text."""

    certificate: str
    key: str = field(repr=False)


@dataclass(frozen=True)
class Authority(Credential):
    """A credential that signs others. `Authority(certificate, key)` revives a stored one."""

    @classmethod
    def create(cls, name: str) -> Authority:
        key = _new_key()
        subject = _subject(name, ())
        certificate = (
            _draft(subject, key, issuer=subject, issuer_key=key)
            .add_extension(x509.BasicConstraints(ca=True, path_length=None), critical=True)
            .add_extension(_key_usage(signs_certificates=True), critical=True)
            .sign(key, hashes.SHA256())
        )
        return cls(_certificate_text(certificate), _key_text(key))

    def issue(
        self, common_name: str, organisations: Iterable[str] = (), hosts: Iterable[str] = ()
    ) -> Credential:
        """A client certificate, which is also a server's when `hosts` (names or addresses) are given.

        Kubernetes reads the common name as the user and the organisations as the groups.
        """
        signer = serialization.load_pem_private_key(self.key.encode(), password=None)
        assert isinstance(signer, ec.EllipticCurvePrivateKey)
        issuer = x509.load_pem_x509_certificate(self.certificate.encode()).subject
        key = _new_key()
        draft = (
            _draft(_subject(common_name, organisations), key, issuer=issuer, issuer_key=signer)
            .add_extension(x509.BasicConstraints(ca=False, path_length=None), critical=True)
            .add_extension(_key_usage(signs_certificates=False), critical=True)
        )
        purposes = [ExtendedKeyUsageOID.CLIENT_AUTH]
        if names := [_alternative_name(host) for host in hosts]:
            draft = draft.add_extension(x509.SubjectAlternativeName(names), critical=False)
            purposes.append(ExtendedKeyUsageOID.SERVER_AUTH)
        draft = draft.add_extension(x509.ExtendedKeyUsage(purposes), critical=False)
        return Credential(_certificate_text(draft.sign(signer, hashes.SHA256())), _key_text(key))


def _new_key() -> ec.EllipticCurvePrivateKey:
    # A cluster needs some twenty keys; RSA would cost seconds.
    return ec.generate_private_key(ec.SECP256R1())


def _subject(common_name: str, organisations: Iterable[str]) -> x509.Name:
    groups = [x509.NameAttribute(NameOID.ORGANIZATION_NAME, name) for name in organisations]
    return x509.Name([*groups, x509.NameAttribute(NameOID.COMMON_NAME, common_name)])


def _alternative_name(host: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(host))
    except ValueError:
        return x509.DNSName(host)


def _draft(
    subject: x509.Name,
    key: ec.EllipticCurvePrivateKey,
    *,
    issuer: x509.Name,
    issuer_key: ec.EllipticCurvePrivateKey,
) -> x509.CertificateBuilder:
    now = datetime.now(UTC)
    # Python 3.13 verifies strictly, and refuses a chain without key identifiers.
    issuer_identifier = x509.AuthorityKeyIdentifier.from_issuer_public_key(issuer_key.public_key())
    return (
        x509.CertificateBuilder()
        .subject_name(subject)
        .issuer_name(issuer)
        .public_key(key.public_key())
        .serial_number(x509.random_serial_number())
        .not_valid_before(now - _CLOCK_SKEW)
        .not_valid_after(now + _LIFETIME)
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
        .add_extension(issuer_identifier, critical=False)
    )


def _key_usage(*, signs_certificates: bool) -> x509.KeyUsage:
    return x509.KeyUsage(
        digital_signature=True,
        key_cert_sign=signs_certificates,
        crl_sign=signs_certificates,
        content_commitment=False,
        key_encipherment=False,
        data_encipherment=False,
        key_agreement=False,
        encipher_only=False,
        decipher_only=False,
    )


def _certificate_text(certificate: x509.Certificate) -> str:
    return certificate.public_bytes(serialization.Encoding.PEM).decode()


def _key_text(key: ec.EllipticCurvePrivateKey) -> str:
    return key.private_bytes(
        serialization.Encoding.PEM,
        serialization.PrivateFormat.TraditionalOpenSSL,
        serialization.NoEncryption(),
    ).decode()
