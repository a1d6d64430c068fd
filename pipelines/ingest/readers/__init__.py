"""One module a format. Each has `recognises(log) -> bool` and `read(log) -> Iterator[Found]`."""
