"""A stage's `assist` key: help from models while people annotate. All of it is off by default."""

from turnmark.schemas.base import Section


class Assist(Section):
    suggest: bool = False
