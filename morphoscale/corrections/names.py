"""Names of states. Any correction refits the states, so a name is tied to a sample of its cells."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache

import numpy as np
import pandas as pd

from morphoscale.corrections.correction import Correction, Problems, StateSample
from morphoscale.corrections.edits import NameState
from morphoscale.corrections.places import PLACE, Places, anchors_of
from morphoscale.errors import InputError
from morphoscale.keys import FieldKey
from morphoscale.store.field import FieldStore

SAME_STATE = 0.6
"""The least intersection over union of a state's cells, then and now."""

_FIELDS, _MEMBERS, _OTHERS = 8, 120, 320
"""The size of the sample."""

Stores = Mapping[FieldKey, FieldStore]
"""Fields that show the groups `features` and `states`."""


def anchor_name(stores: Stores, edit: NameState) -> Correction:
    rng, keys = np.random.default_rng(0), sorted(stores)
    tables: dict[FieldKey, pd.DataFrame] = {}
    is_found = False
    for n_read, index in enumerate(rng.permutation(len(keys))):
        cells = _with_states(stores[keys[index]])
        is_found |= (has_it := edit.state in cells["state"].to_numpy())
        # A state may be in only a few wells, so fields without it may not fill the sample.
        if has_it or (len(cells) and len(tables) < _FIELDS / 2):
            tables[keys[index]] = cells
        if len(tables) == _FIELDS or (is_found and n_read > 4 * _FIELDS):
            break
    if not is_found:
        raise InputError(f"No cell is in state {edit.state}.")
    cells = pd.concat(tables.values(), keys=range(len(tables)))
    is_member = cells["state"] == edit.state
    members, others = (
        part.sample(min(size, len(part)), random_state=rng)
        for part, size in ((cells[is_member], _MEMBERS), (cells[~is_member], _OTHERS))
    )
    samples = []
    for index, (key, table) in enumerate(tables.items()):
        own = (part[part.index.get_level_values(0) == index] for part in (members, others))
        drawn = [anchors_of(part, has_masks=bool(stores[key].layout.channels)) for part in own]
        n_members = int((table["state"] == edit.state).sum())
        sizes = {"n_members": n_members, "n_others": len(table) - n_members}
        samples.append(StateSample(key=key, members=drawn[0], others=drawn[1], **sizes))
    return Correction(edit=edit, samples=tuple(samples))


def state_names(
    stores: Stores, corrections: Iterable[Correction], taken: Mapping[int, str]
) -> tuple[dict[int, str], Problems]:
    """The names that corrections give to the present states. `taken` are those from elsewhere."""
    names: dict[int, str] = {}
    given_by: dict[int, str] = {}
    problems = {}
    read = cache(lambda key: _with_states(stores[key]))
    for each in corrections:
        if not isinstance(each.edit, NameState):
            continue
        name, samples = each.edit.name, [one for one in each.samples if one.key in stores]
        if not (state := _same_state(samples, read)):
            problems[each.id] = "No state now has much the same cells as the one that was named."
        elif others := [n for n, has in {**taken, **names}.items() if has == name and n != state]:
            problems[each.id] = f'State {others[0]} has the name "{name}".'
        else:
            if state in given_by:
                problems[given_by[state]] = f'The state was named "{name}" later.'
            names[state], given_by[state] = name, each.id
    return names, problems


def _with_states(store: FieldStore) -> pd.DataFrame:
    cells = store.cells([*PLACE, "state"])
    return cells[cells["state"] > 0].reset_index(drop=True)


def _same_state(
    samples: Sequence[StateSample], read: Callable[[FieldKey], pd.DataFrame]
) -> int | None:
    """A well that has been excluded since has no states, and does not count against the name."""
    samples = [sample for sample in samples if len(read(sample.key))]
    members, others = Counter[int](), Counter[int]()
    for sample in samples:
        cells = read(sample.key)
        places, states = Places(cells), [*cells["state"].tolist(), 0]
        members.update(states[places.find(anchor)] for anchor in sample.members)
        others.update(states[places.find(anchor)] for anchor in sample.others)
    others.pop(0, 0)
    if members.pop(0, 0) >= members.total():
        return None
    state, n_stayed = members.most_common(1)[0]
    n_members = sum(sample.n_members for sample in samples)
    joined = sum(sample.n_others for sample in samples) * others[state] / max(others.total(), 1)
    shared = n_members * n_stayed / members.total()
    return state if shared >= SAME_STATE * (n_members + joined) else None
