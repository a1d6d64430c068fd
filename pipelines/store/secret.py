"""The project's secret, from which workers' pseudonyms are made."""

import secrets

import sqlalchemy as sa

from turnmark.pipelines.store.tables import settings

KEY_SETTING = "pseudonym_key"


def pseudonym_key(connection: sa.Connection) -> bytes:
    """The project's secret, made on first use, so `connection` must be one that writes."""
    key = connection.scalar(sa.select(settings.c.value).where(settings.c.name == KEY_SETTING))
    if key is None:
        key = secrets.token_hex(32)
        connection.execute(settings.insert().values(name=KEY_SETTING, value=key))
    return key.encode()
