"""From raw dialogue logs to a citable, versioned corpus.

The public API is what `__all__` names; everything else is internal. The names are listed in
`__init__.pyi`, and each loads on first use, so that importing turnmark costs nothing.
"""

import lazy_loader as _lazy_loader

__getattr__, __dir__, __all__ = _lazy_loader.attach_stub(__name__, __file__)
