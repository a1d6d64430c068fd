"""What each speaker sees, checked against the schema."""

from typing import Any

from pydantic import ValidationError

from turnmark.pipelines.files.json_values import check_nesting
from turnmark.pipelines.ingest.fields import Fields, as_list, as_object, as_text
from turnmark.schemas.dialogue import Entity
from turnmark.schemas.errors import InputError


def checked_views(views: Any) -> dict[str, list[Fields]]:
    check_nesting(as_object(views, '"views"'))
    return {speaker: _view(f'the view of "{speaker}"', entities) for speaker, entities in views.items()}


def _view(what: str, values: Any) -> list[Fields]:
    entities: dict[str, Fields] = {}
    for number, value in enumerate(as_list(values, what), 1):
        place = f"entity {number} in {what}"
        name = as_text(as_object(value, place).get("id"), f"the id of {place}")
        try:
            entity = Entity.model_validate({**value, "id": name})
        except ValidationError as error:
            first = error.errors()[0]
            key = f'"{first["loc"][0]}" of ' if first["loc"] else ""
            raise InputError(f"{key}{place}: {first['msg'].lower()}.") from None
        if name in entities:
            raise InputError(f'{what} has two entities with the id "{name}".')
        entities[name] = {key: getattr(entity, key) if key in _KNOWN else value[key] for key in value}
    return list(entities.values())


_KNOWN = frozenset(Entity.model_fields)
