"""ShareGPT: `conversations` of `from` and `value`."""

from collections.abc import Iterator

from turnmark.pipelines.ingest.fields import Fields, as_list, make_dialogue, make_turns, plain_turn, take
from turnmark.pipelines.ingest.log import Found, Log

_LISTS = ("conversations", "conversation", "messages")


def recognises(log: Log) -> bool:
    return any(log.has_turns(key, "from") for key in _LISTS)


def read(log: Log) -> Iterator[Found]:
    return log.each(_dialogue)


def _dialogue(record: Fields) -> Fields:
    return make_dialogue(record, make_turns(as_list(take(record, *_LISTS), '"conversations"'), _turn))


def _turn(turn: Fields) -> Fields:
    return plain_turn(turn, ("from",), ("value", "text"))
