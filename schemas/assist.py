"""A stage's `assist` key. Help from models is off by default; the rest of it is asked for by command."""

from turnmark.schemas.base import Section


class Assist(Section):
    suggest: bool = False  # show workers the spans that `turnmark assist suggest` stored
