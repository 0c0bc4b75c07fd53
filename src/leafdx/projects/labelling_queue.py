"""Leases on unlabelled items, so that people who label at the same time get different ones."""

import threading
import time
from collections.abc import Collection, Sequence
from itertools import islice

LEASE_DURATION = 30.0  # seconds; an open page renews its lease with each poll


class ItemLeases:
    """The item IDs that each client holds. Memory suffices, since a label detects conflicts itself."""

    def __init__(self) -> None:
        self._leases: dict[str, tuple[float, list[int]]] = {}  # the expiry time and the IDs, by client
        self._lock = threading.Lock()

    def acquire_items(
        self,
        client: str,
        ranked_ids: Sequence[int],
        held_ids: Sequence[int],
        skipped_ids: Collection[int],
        count: int,
    ) -> list[int]:
        """Replace the lease of ``client`` with up to ``count`` of ``ranked_ids`` that no other client holds.

        The order is ``held_ids``, then the others by rank, then ``skipped_ids`` in their own order.
        """
        with self._lock:
            now = time.monotonic()
            self._leases = {
                key: lease for key, lease in self._leases.items() if key != client and lease[0] > now
            }
            free_ids = set(ranked_ids).difference(*(item_ids for _, item_ids in self._leases.values()))
            skipped = dict.fromkeys(skipped_ids)
            ordered = dict.fromkeys(
                [*held_ids, *(each for each in ranked_ids if each not in skipped), *skipped]
            )
            acquired = list(islice(filter(free_ids.__contains__, ordered), count))
            self._leases[client] = now + LEASE_DURATION, acquired
            return acquired
