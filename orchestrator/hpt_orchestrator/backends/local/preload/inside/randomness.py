"""Gives each fork the random state that its own imports would have left."""

from __future__ import annotations

import contextlib
import copy
import gc
import random
from typing import Any, Callable, Iterator, Mapping

from hpt_orchestrator.backends.local.preload.inside import locations
from hpt_orchestrator.backends.local.preload.inside.patching import replaced

_FUNCTIONS = [name for name in random.__all__ if name.islower() and name != "getstate"]
# NumPy takes 128 bits from the system, and torch 64. A seed that somebody chose is far shorter.
_CHOSEN_NUMPY_BITS = 96
_CHOSEN_TORCH_BITS = 32


class Draws:
    """What one import did with random generators."""

    def __init__(self) -> None:
        self._calls: list[tuple[Callable[..., Any], tuple[Any, ...], dict[str, Any]]] = []
        self._unseeded: dict[int, random.Random] = {}
        self._originals: dict[int, Any] = {}
        self._is_watching = False

    @contextlib.contextmanager
    def watching(self) -> Iterator[None]:
        seed = random.Random.seed

        def watched_seed(generator: random.Random, a: Any = None, *more: Any, **named: Any) -> None:
            seed(generator, a, *more, **named)
            self._unseeded.pop(id(generator), None)
            if a is None:
                self._unseeded[id(generator)] = generator

        with contextlib.ExitStack() as stack:
            stack.enter_context(replaced(random.Random, "seed", watched_seed))
            for name in _FUNCTIONS:
                stack.enter_context(replaced(random, name, self._recording(getattr(random, name))))
            self._is_watching = True
            yield
        self._is_watching = False

    def restore_in(self, modules: Mapping[str, Any]) -> None:
        """Give a module that said `from random import choice` the real one."""
        for attributes in map(locations.attributes, modules.values()):
            for name in [
                name for name, value in attributes.items() if id(value) in self._originals
            ]:
                attributes[name] = self._originals[id(attributes[name])][0]

    def reseed(self) -> None:
        """Do so for the generators that a package keeps to itself, as `datasets` does for names."""
        for generator in self._unseeded.values():
            random.Random.seed(generator)

    def replay(self) -> None:
        """A script that has set a seed must get the numbers that follow the import's own."""
        for function, arguments, named in self._calls:
            function(*arguments, **named)

    def _recording(self, function: Callable[..., Any]) -> Callable[..., Any]:
        def record(*arguments: Any, **named: Any) -> Any:
            kept = tuple(copy.copy(one) if isinstance(one, list) else one for one in arguments)
            result = function(*arguments, **named)
            if self._is_watching:
                self._calls.append((function, kept, named))
            return result

        self._originals[id(record)] = function, record
        return record


class Libraries:
    """The generators of NumPy and torch. Draws from these cannot be recorded and replayed."""

    def __init__(self, module: Callable[[str], Any]) -> None:
        """`module` returns the module of a name, or None."""
        self._module = module
        self._unseeded: list[Any] = []

    def collect(self) -> None:
        """Find NumPy's generators among what has been made since the last `gc.freeze`."""
        kind = self._attributes("numpy.random").get("BitGenerator", ())
        found = (one for one in gc.get_objects() if issubclass(type(one), kind))
        self._unseeded += filter(_is_unseeded, found)

    def reseed(self) -> None:
        numpy, torch = self._shared()
        for bits in filter(None, {numpy, *self._unseeded}):
            bits.__init__(type(bits)()._seed_seq)
        if torch:
            torch.seed()  # Not the function of that name, which would also fix CUDA's seed.

    def used(self) -> dict[str, bool]:
        """Return whose global generator is not as new, each with whether it has been seeded."""
        numpy, torch = self._shared()
        found = {}
        if numpy:
            now, new = numpy.state["state"], type(numpy)(numpy._seed_seq).state["state"]
            is_seeded = not _is_unseeded(numpy)
            if is_seeded or now["pos"] != new["pos"] or (now["key"] != new["key"]).any():
                found["NumPy"] = is_seeded
        if torch:
            is_seeded = torch.initial_seed().bit_length() <= _CHOSEN_TORCH_BITS
            new = type(torch)().manual_seed(torch.initial_seed())
            if is_seeded or not torch.get_state().equal(new.get_state()):
                found["torch"] = is_seeded
        return found

    def _attributes(self, name: str) -> dict[str, Any]:
        return locations.attributes(self._module(name))

    def _shared(self) -> tuple[Any, Any]:
        state = self._attributes("numpy.random.mtrand").get("_rand")
        return state and state._bit_generator, self._attributes("torch").get("default_generator")


def _is_unseeded(generator: Any) -> bool:
    entropy = getattr(generator._seed_seq, "entropy", None)
    return isinstance(entropy, int) and entropy.bit_length() > _CHOSEN_NUMPY_BITS
