"""Cache values that are computed in batches or on other threads, which `functools.lru_cache` cannot."""

import threading
from collections import OrderedDict


class LruCache[K, V]:
    """A thread-safe mapping of at most `max_size` entries, which evicts the least recently used."""

    def __init__(self, max_size: int) -> None:
        self._max_size = max_size
        self._lock = threading.Lock()
        self._values: OrderedDict[K, V] = OrderedDict()

    def get(self, key: K) -> V | None:
        with self._lock:
            if key in self._values:
                self._values.move_to_end(key)
            return self._values.get(key)

    def put(self, key: K, value: V) -> None:
        with self._lock:
            self._values[key] = value
            self._values.move_to_end(key)
            if len(self._values) > self._max_size:
                self._values.popitem(last=False)
