"""A benchmark harness for cross-prompt automated essay scoring.

The public API is listed in ``__init__.pyi`` and imported on first use, so that start-up stays fast.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
