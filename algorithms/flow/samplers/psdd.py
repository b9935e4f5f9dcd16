"""Exact samples of an allocation, from a probabilistic sentential decision diagram.

PySDD compiles "these binary numbers sum to the total". Each decision then takes its branches in
proportion to their share of the models, which makes every allocation equally likely.
"""

from collections import defaultdict
from fractions import Fraction
from functools import lru_cache
from graphlib import TopologicalSorter
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pysdd.sdd import SddManager, Vtree

from tightrope.envs.constraints.allocation import Allocation
from tightrope.envs.constraints.base import Floats
from tightrope.envs.errors import SamplingError

#: The most (entry, sum so far, value) triples that are compiled.
MAX_BRANCHES = 2_000_000


def sample(constraint: Allocation, states: Floats, rng: np.random.Generator) -> Floats:
    return psdd_of(constraint).sample(len(states), rng)


def psdd_of(constraint: Allocation) -> Psdd:
    """A large one takes many seconds to compile, so a process keeps its last."""
    low, high = (tuple(map(int, bound[0])) for bound in constraint.bounds(np.empty((1, 0))))
    return _compiled(low, high, constraint.total)


@lru_cache(1)
def _compiled(low: tuple[int, ...], high: tuple[int, ...], total: int) -> Psdd:
    return Psdd(np.array(low), np.array(high), total)


class Psdd:
    """The uniform distribution over the whole numbers within the bounds that sum to `total`."""

    def __init__(self, low: NDArray[np.int64], high: NDArray[np.int64], total: int) -> None:
        self._low, spans, total = low, (high - low).tolist(), total - int(low.sum())
        self._bits = max(1, max(spans).bit_length())
        self._variables = self._bits * len(spans)
        vtree = Vtree(self._variables, list(range(1, self._variables + 1)), "right")
        manager = SddManager.from_vtree(vtree)
        manager.auto_gc_and_minimize_off()
        root = self._compile(manager, spans, total)

        #: By node: a literal's signed variable, and a decision's (prime, sub) pairs.
        self._literals: dict[int, int] = {}
        self._branches: dict[int, list[tuple[int, int]]] = {}
        #: By node: the share of all assignments that satisfy it.
        self._shares: dict[int, Fraction] = {}
        self._root = root.id
        self._read(root)
        children = {node: {n for pair in own for n in pair} for node, own in self._branches.items()}
        self._upwards = [n for n in TopologicalSorter(children).static_order() if n in children]
        for node in self._upwards:
            self._shares[node] = sum(self._weights(node), Fraction())

    def sample(self, count: int, rng: np.random.Generator) -> Floats:
        """All the samples go down the diagram together. A bit that no literal sets is free."""
        bits = rng.random((self._variables, count)) < 0.5
        arrived: dict[int, list[NDArray[np.intp]]] = defaultdict(list)
        arrived[self._root].append(np.arange(count))
        for node in reversed(self._upwards):
            if node not in arrived:
                continue
            rows = np.concatenate(arrived.pop(node))
            shares = [float(weight / self._shares[node]) for weight in self._weights(node)]
            taken = np.cumsum(shares)[:-1].searchsorted(rng.random(len(rows)), side="right")
            for index, pair in enumerate(self._branches[node]):
                if len(own := rows[taken == index]):
                    for child in pair:
                        arrived[child].append(own)
        for node, literal in self._literals.items():
            for rows in arrived[node]:
                bits[abs(literal) - 1, rows] = literal > 0
        values = 2.0 ** np.arange(self._bits) @ bits.reshape(len(self._low), self._bits, count)
        return self._low + values.T

    def _compile(self, manager: Any, spans: list[int], total: int) -> Any:
        """From the last entry back: a diagram for each sum that the entries from there may need."""
        sums = [
            range(max(0, total - sum(spans[:entry])), min(total, sum(spans[entry:])) + 1)
            for entry in range(len(spans))
        ]
        branches = sum(len(own) * (span + 1) for own, span in zip(sums, spans, strict=True))
        if branches > MAX_BRANCHES:
            raise SamplingError(
                f"the allocation is too large for a PSDD: {branches:,} branches, of at most "
                f"{MAX_BRANCHES:,}"
            )
        rest = {0: manager.true()}
        for entry in reversed(range(len(spans))):
            equals = [self._equals(manager, entry, value) for value in range(spans[entry] + 1)]
            here = dict.fromkeys(sums[entry], manager.false())
            for needed in here:
                for value, node in enumerate(equals):
                    if needed - value in rest:
                        here[needed] |= node & rest[needed - value]
            rest = here
        return rest[total]

    def _equals(self, manager: Any, entry: int, value: int) -> Any:
        node = manager.true()
        for bit in range(self._bits):
            node &= manager.literal(
                (entry * self._bits + bit + 1) * (1 if value >> bit & 1 else -1)
            )
        return node

    def _read(self, root: Any) -> None:
        waiting, seen = [root], set()
        while waiting:
            node = waiting.pop()
            if node.id in seen:
                continue
            seen.add(node.id)
            if node.is_decision():
                pairs = [pair for pair in node.elements() if not pair[1].is_false()]
                # A node's own order of elements depends on their addresses in memory.
                pairs.sort(key=lambda pair: pair[0].literal)
                self._branches[node.id] = [(prime.id, sub.id) for prime, sub in pairs]
                waiting.extend(child for pair in pairs for child in pair)
            elif node.is_literal():
                self._literals[node.id], self._shares[node.id] = node.literal, Fraction(1, 2)
            else:
                self._shares[node.id] = Fraction(node.is_true())

    def _weights(self, node: int) -> list[Any]:
        return [prod(self._shares[child] for child in pair) for pair in self._branches[node]]
