"""The names that workers have in releases."""

import hmac
import secrets

import sqlalchemy as sa

from turnmark.pipelines.store import tables
from turnmark.schemas.text import name_key

KEY_SETTING = "pseudonym_key"
# Starts the channel of a worker who came from a release, and whose name is therefore a pseudonym already.
INHERITED = "release:"


def pseudonym_key(connection: sa.Connection) -> bytes:
    """The project's secret, made on first use, so `connection` must be one that writes."""
    settings = tables.settings
    key = connection.scalar(sa.select(settings.c.value).where(settings.c.name == KEY_SETTING))
    if key is None:
        key = secrets.token_hex(32)
        connection.execute(settings.insert().values(name=KEY_SETTING, value=key))
    return key.encode()


def pseudonym(key: bytes, name: str, channel: str = "") -> str:
    """A keyed hash: without the key, a list of platform ids tells nothing."""
    if channel.startswith(INHERITED):
        return name_key(name)
    return f"w-{hmac.digest(key, name_key(name).encode(), 'sha256').hex()[:12]}"
