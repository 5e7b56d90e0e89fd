"""Accept objects of the `lightning` package, whose classes are separate copies of those in `pytorch_lightning`."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from importlib import import_module

UNIFIED_PREFIX = "lightning.pytorch."


@contextmanager
def adapt_namespaces(objects: Iterable[object]) -> Iterator[None]:
    """Within the block, make each `lightning` module, callback or data module also one of `pytorch_lightning`.

    The user's own methods still come first in its method resolution order, followed by `pytorch_lightning`'s.
    """
    with ExitStack() as stack:
        for instance in objects:
            cls = type(instance)
            if base := next((base for base in cls.__mro__ if base.__module__.startswith(UNIFIED_PREFIX)), None):
                module = import_module(base.__module__.replace(UNIFIED_PREFIX, "pytorch_lightning.", 1))
                adapter = type(base.__name__, (getattr(module, base.__name__), base), {})
                instance.__class__ = adapter if cls is base else type(cls.__name__, (cls, adapter), {})
                stack.callback(setattr, instance, "__class__", cls)
        yield
