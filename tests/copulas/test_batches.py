import pytest
from numpy.testing import assert_allclose

from skcopula import VineCopula
from skcopula.families import FAMILIES, ROTATIONS
from tests.families.members import member


@pytest.mark.parametrize("shift", range(4))
def test_a_few_rows_score_as_they_do_among_many(shift):
    names, edges = [*FAMILIES] * 2, []
    for tree in range(1, 8):
        for first in range(8 - tree):
            name, rotation = names[len(edges) + shift], ROTATIONS[(len(edges) + shift) % 4]
            place = {
                "first": first,
                "second": first + tree,
                "given": range(first + 1, first + tree),
            }
            edges.append({**place, **member(name, rotation).copula_.state()})
    vine = VineCopula.from_params(edges)
    U = vine.sample(200, random_state=0)
    for n in (1, 2, 50):
        assert_allclose(vine.score_samples(U[:n]), vine.score_samples(U)[:n], atol=1e-5)
