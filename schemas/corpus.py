"""The project's `corpus` key: what a release says about its authors, source and making."""

from turnmark.schemas.base import Section, Text


class CorpusFacts(Section):
    description: Text | None = None
