"""`where`: conditions on a memory's metadata, all of which must hold."""

import json
import operator
from collections.abc import Callable
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from camer_integrations.common import validation
from camer_integrations.errors import InputError
from camer_integrations.state.columns import canonical
from camer_integrations.state.index import Index
from camer_integrations.state.postings import Postings
from camer_integrations.state.weights import Mask

_COMPARISONS: dict[str, Callable[[Any, Any], bool]] = {
    "$gt": operator.gt,
    "$gte": operator.ge,
    "$lt": operator.lt,
    "$lte": operator.le,
}
_OPERATORS = ("$eq", "$ne", "$in", "$nin", "$contains", *_COMPARISONS)
_MAX_MASKS = 16  # the most results that are cached in `Index.masks`


class Condition(NamedTuple):
    key: str
    operator: str
    operand: Any

    def mask(self, index: Index, *, or_untagged: bool) -> Mask:
        """Which slots meet the condition. A missing key counts as null or, with `or_untagged`, always passes."""
        values = index.metadata.get(self.key) or Postings()
        if self.operator == "$eq" and self.operand is not None and not or_untagged:  # the usual case, and quick
            return np.bincount(values[canonical(self.operand)], minlength=index.size) > 0
        cache_key = (self.key, self.operator, json.dumps(self.operand), or_untagged)
        if cache_key not in index.masks:
            distinct = list(values)
            null_passes, *passes = self._holds_for_each([canonical(None), *distinct])
            missing_passes = or_untagged or null_passes
            others = compress(distinct, (passed != missing_passes for passed in passes))
            mask = np.full(index.size, missing_passes)
            mask[values.slots_of(others)] = not missing_passes
            if len(index.masks) >= _MAX_MASKS:
                index.masks.clear()
            index.masks[cache_key] = mask
        return index.masks[cache_key]

    def holds_for(self, value: object) -> bool:
        return self._holds_for_each([canonical(value)])[0]

    def _holds_for_each(self, texts: list[str]) -> list[bool]:
        """Whether the condition holds for each of the values, which are given in their `canonical` form."""
        if self.operator in _COMPARISONS:
            compare, operand_type = _COMPARISONS[self.operator], _comparable_type(self.operand)
            values = json.loads(f"[{','.join(texts)}]")  # in one call, which is several times quicker than one each
            return [_comparable_type(value) == operand_type and compare(value, self.operand) for value in values]
        wanted = set(map(canonical, self.operand if self.operator in ("$in", "$nin") else [self.operand]))
        if self.operator == "$contains":
            return [text.startswith("[") and not wanted.isdisjoint(map(canonical, json.loads(text))) for text in texts]
        return [(text in wanted) == (self.operator in ("$eq", "$in")) for text in texts]


def conditions(where: object) -> list[Condition]:
    """Check a caller's `where`, and turn it into conditions. A plain value is short for `{"$eq": value}`."""
    found = []
    for key, wanted in validation.metadata(where, "where").items():
        if key in ("$and", "$or", "$not"):
            raise InputError(f"where does not support {key}. All of its keys must match; use $in for alternatives.")
        has_operators = isinstance(wanted, dict) and any(name.startswith("$") for name in wanted)
        found += [
            _check_condition(Condition(key, *pair)) for pair in (wanted.items() if has_operators else [("$eq", wanted)])
        ]
    return found


def matching(index: Index, where: list[Condition], among: Mask, *, or_untagged: bool = False) -> Mask:
    """Narrow the mask `among` to the slots that meet every condition."""
    for condition in where:
        among = among & condition.mask(index, or_untagged=or_untagged)
    return among


def _check_condition(condition: Condition) -> Condition:
    key, name, operand = condition
    if name not in _OPERATORS:
        raise InputError(f"where[{key!r:.60}] has {name!r:.60}; the operators are {', '.join(_OPERATORS)}.")
    if name in ("$in", "$nin") and not isinstance(operand, list):
        raise InputError(f"{name} in where[{key!r:.60}] needs a list.")
    if name in _COMPARISONS and _comparable_type(operand) is None:
        raise InputError(f"{name} in where[{key!r:.60}] needs a number or a string.")
    return condition


def _comparable_type(value: Any) -> str | None:
    """Numbers are ordered only against numbers, and strings against strings. None for a value that has no order."""
    return {int: "number", float: "number", str: "string"}.get(type(value))
