import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from audit.models.local.tree import EMPTY, PrefixTree

sequences = st.lists(st.integers(0, 2), min_size=1, max_size=6)


@given(st.lists(st.tuples(sequences, st.integers(0, 6), st.integers(0, 3)), min_size=20, max_size=60))
def test_a_slot_always_holds_the_prefix_that_its_path_claims(steps):
    """The pool is played by a table of what was last written to each slot."""
    tree, written, live = PrefixTree(12), {}, []
    for keys, cut, leaving in steps:
        if leaving < len(live):
            tree.release(live.pop(leaving)[1])
        expected = tree.held + tree.cost(keys)
        if expected > tree.capacity:
            continue
        path = EMPTY
        for part in filter(None, (keys[:cut], keys[cut:])):
            path, new = tree.extend(path, part)
            written |= {path[at]: keys[: at + 1] for at in range(len(path) - new, len(path))}
        live.append((keys, path))
        assert tree.held == expected == len({slot for _, path in live for slot in path})
        for keys, path in live:
            assert [written[slot] for slot in path] == [keys[: at + 1] for at in range(len(keys))]


def test_the_least_recently_used_tail_goes_first():
    tree = PrefixTree(6)
    for keys in ("abc", "xyz", "ab", "pq"):
        tree.release(tree.extend(EMPTY, keys)[0])
    assert tree.extend(EMPTY, "ab")[1] == tree.extend(EMPTY, "xy")[1] == 0
    assert np.size(tree.extend(EMPTY, "abc")[0]) == 3
    assert tree.held == 5
