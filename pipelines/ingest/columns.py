"""Which column of a log holds what."""

from collections.abc import Iterable

from turnmark.pipelines.files.header import column_key

_DIALOGUES = ("dialogue", "dialog", "conversation", "conv", "convo", "session", "chat")
# For each role, the usual names from the most to the least telling.
NAMES = {
    "dialogue": [
        *(f"{noun} {tag}" for noun in _DIALOGUES for tag in ("id", "no", "number", "idx", "index", "uuid")),
        "thread id", "call id", "ticket id", "transcript id", "dial id", "game id",
        "dialogue", "dialog", "conversation", "conv", "session", "thread", "対話id", "会話id",
    ],
    "turn": [
        "turn", "turn index", "turn idx", "turn number", "turn no", "turn num", "turn id", "utterance index",
        "utterance idx", "utterance number", "utterance id", "utt id", "message index", "exchange",
        "position", "order", "sequence", "seq",
    ],
    "speaker": [
        "speaker", "role", "speaker name", "speaker id", "sender", "author", "from", "participant", "who",
        "actor", "character", "author id", "interlocutor", "話者", "発話者",
    ],
    "text": [
        "text", "utterance", "message", "content", "body", "utterance text", "message text", "msg", "utt",
        "sentence", "transcript", "transcription", "発話",
    ],
    "user": [
        "user utterance", "user message", "user input", "user text", "user query", "user", "human",
        "customer", "prompt", "question", "query", "request", "instruction", "input",
    ],
    "assistant": [
        *(f"{who} {what}" for who in ("assistant", "system", "bot", "agent")
          for what in ("response", "utterance", "message", "reply", "text")),
        "assistant", "response", "reply", "answer", "bot", "chatbot", "completion", "output", "agent",
        "system",
    ],
    "time": ["timestamp", "created at", "sent at", "datetime", "date time", "time", "start time"],
    "split": ["split", "data split", "partition"],
}  # fmt: skip
EXPECTED = frozenset({"id", *(name for names in NAMES.values() for name in names)})
_DIALOGUE_KEYS = frozenset(map(column_key, [*NAMES["dialogue"], "sender id"]))


def names_a_dialogue(keys: Iterable[str]) -> bool:
    return any(column_key(key) in _DIALOGUE_KEYS for key in keys)
