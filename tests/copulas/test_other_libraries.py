"""Run the tables of docs/other_libraries.md against the libraries that they describe.

A test skips if its library is absent. R's packages are looked for through `Rscript` on the path.
"""

import re
import shutil
import subprocess
from functools import cache
from itertools import product
from operator import attrgetter
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import skcopula
import skcopula.stats
from skcopula import CopulaSelector, EllipticalCopula, EmpiricalCDF, RotatedCopula, VineCopula
from skcopula.families import FAMILIES
from tests.families import members

PAGE = (Path(__file__).parents[2] / "docs/other_libraries.md").read_text(encoding="utf-8")
POINTS = np.array([[0.2, 0.7], [0.9, 0.35], [0.06, 0.12], [0.8, 0.93], [0.55, 0.45]], order="F")
# R has Student's distribution function only for a whole nu.
PARAMS = members.PARAMS | {"student": {"rho": -0.5, "nu": 4}}
# The other libraries rotate only the families that cannot be negative by themselves.
ROTATED = ("clayton", "gumbel", "joe", "bb1", "bb6", "bb7", "bb8")


def table(heading, number=0):
    """Return the rows of a table under a heading. A cell is the list of its pieces of code."""
    section = re.search(rf"^#+ {heading}\n(.*?)(?=^#|\Z)", PAGE, re.M | re.S)[1]
    lines = re.findall(r"(?:^\|.*\n)+", section, re.M)[number].splitlines()
    names, _, *rows = (line.strip("|").split("|") for line in lines)
    assert rows
    return [
        {
            name.strip(" `"): re.findall("`(.*?)`", cell)
            for name, cell in zip(names, row, strict=True)
        }
        for row in rows
    ]


def families(library):
    """Return our name of each family that a library has, with the page's entry for it."""
    return {row["skcopula"][0]: row[library][0] for row in table("Families") if row[library]}


def rotations(library):
    return {int(row["skcopula"][0]): row[library][0] for row in table("Rotations")}


def member(family, rotation=0):
    return RotatedCopula.from_params(family, rotation, **PARAMS[family])


def calls(library):
    return [(row[library][0], row["skcopula"][0]) for row in table(library)]


def counterparts(library):
    return [name for row in table("Fits, draws and tests") for name in row[library]]


def ours(call, copula):
    return np.ravel(eval(call, {"cop": copula, "U": POINTS, "EmpiricalCDF": EmpiricalCDF}))


def tolerance(call, family):
    """Allow for the numbers that R only approximates, which the page lists."""
    rough = {"BiCopPar2Tau": ["frank"], "tau": ["plackett"], "rho": ["clayton", "gumbel"]}
    if family in rough.get(call.partition("(")[0], []):
        return 1e-3
    return 1e-4 if "inverse" in call else 1e-6


def in_r(value):
    """Write a vector or a matrix as R code."""
    value = np.asarray(value, dtype=float)
    vector = "c(" + ",\n".join(map(repr, value.ravel("F").tolist())) + ")"
    return f"matrix({vector}, {len(value)})" if value.ndim == 2 else vector


def assignments(values):
    return "".join(f"{name} <- {value}; " for name, value in values.items())


@cache
def r_has(package):
    script = f"quit(status = system.file(package = '{package}') == '')"
    return bool(shutil.which("Rscript")) and not subprocess.call(["Rscript", "-e", script])


def run_r(package, expressions, U=POINTS):
    """Return the numbers of each expression, a matrix's row by row."""
    if not r_has(package):
        pytest.skip(f"needs R with {package}")
    script = [
        f"library({package}); set.seed(0); U <- {in_r(U)}; u <- U[, 1]; v <- U[, 2]",
        "write <- function(x) cat('>', sprintf('%.15g', as.numeric(t(unlist(x)))), '\\n')",
        *(f"write({{{one}}})" for one in expressions),
    ]
    done = subprocess.run(["Rscript", "-"], input="\n".join(script), capture_output=True, text=True)
    assert not done.returncode, done.stderr
    found = [line.split()[1:] for line in done.stdout.splitlines() if line.startswith(">")]
    assert len(found) == len(expressions)
    return [np.array(numbers, dtype=float) for numbers in found]


@pytest.fixture
def pv():
    return pytest.importorskip("pyvinecopulib", minversion="1.0")


def test_the_page_has_every_family_with_its_parameters():
    shown = {row["skcopula"][0]: row["Parameters"] for row in table("Families")}
    assert shown == {name: [p.name for p in one.parameters] for name, one in FAMILIES.items()}
    assert all(callable(attrgetter(name)(skcopula)) for name in counterparts("skcopula"))


def test_tawn_has_vinecopulas_value_even_without_r():
    (tawn,) = (own for code, own in vinecopula_pairs() if "BiCop(124, -2.5, 0.4)" in code)
    assert_allclose(np.exp(tawn.score_samples([[0.2, 0.7]])), 1.71394, atol=1e-5)


# Families, rotations and functions


def vinecopula_pairs():
    """Yield R's code for each copula that VineCopula has, and the same copula of ours."""
    for family, number in families("VineCopula").items():
        par, par2, *_ = *PARAMS[family].values(), 0, 0
        unrotated = assignments({"family": number, "par": par, "par2": par2})
        for rotation, code in rotations("VineCopula").items():
            if family in ROTATED or not rotation:
                yield f"{unrotated}cop <- {code}", member(family, rotation)
    for row in table("The Tawn copula"):
        number = int(row.pop("VineCopula's family")[0])
        given = {"par": -2.5 if number % 100 > 20 else 2.5, "par2": 0.4}
        arguments = {name: eval(code, dict(given)) for name, (code,) in row.items()}
        code = f"cop <- BiCop({number}, {given['par']}, {given['par2']})"
        yield code, RotatedCopula.from_params("tawn", **arguments)


def pyvinecopulib_pairs(pv):
    """Yield each copula that pyvinecopulib has, and the same copula of ours."""

    def theirs(name, rotation, parameters):
        keywords = eval(f"dict({rotations('pyvinecopulib')[rotation]})")
        column = np.array(parameters, dtype=float).reshape(-1, 1)
        return pv.Bicop.from_family(getattr(pv.BicopFamily, name), parameters=column, **keywords)

    for family, name in families("pyvinecopulib").items():
        for rotation in rotations("pyvinecopulib") if family in ROTATED else [0]:
            yield theirs(name, rotation, [*PARAMS[family].values()]), member(family, rotation)
    for row in table("The Tawn copula", 1):
        parameters = eval(row["pyvinecopulib's parameters"][0], dict(PARAMS["tawn"]))
        for rotation in map(int, row["Rotation"]):
            yield theirs("tawn", rotation, parameters), member("tawn", rotation)


def test_vinecopulas_families_rotations_and_functions():
    cases = list(product(vinecopula_pairs(), calls("VineCopula")))
    unpack = "family <- cop$family; par <- cop$par; par2 <- cop$par2"
    found = run_r("VineCopula", [f"{build}; {unpack}; {call}" for (build, _), (call, _) in cases])
    for ((build, copula), (call, own)), theirs in zip(cases, found, strict=True):
        atol = tolerance(call, copula.family_)
        assert_allclose(ours(own, copula), theirs, atol=atol, err_msg=f"{build}; {call}")


def test_pyvinecopulibs_families_rotations_and_functions(pv):
    for (cop, copula), (call, own) in product(pyvinecopulib_pairs(pv), calls("pyvinecopulib")):
        theirs = np.ravel(eval(call, vars(pv) | {"np": np, "cop": cop, "U": POINTS}))
        assert_allclose(ours(own, copula), theirs, atol=1e-6, err_msg=f"{cop} {call}")


def copula_package_offers(call, family, rotation):
    lacking = {
        "cCopula": ("galambos", "husler_reiss", "plackett", "fgm"),
        "rho": ("student", "joe"),
        "lambda": ("fgm",),
    }
    name = call.partition("(")[0]
    return family not in lacking.get(name, ()) and not (rotation and name in ("cCopula", "lambda"))


def test_the_copula_packages_families_rotations_and_functions():
    cases = {
        f"{assignments(PARAMS[family])}cop <- {build}; cop <- {rotate}; {call}": (
            ours(own, member(family, rotation)),
            tolerance(call, family),
        )
        for family, build in families("copula").items()
        for rotation, rotate in rotations("copula").items()
        for call, own in calls("copula")
        if (family in ROTATED or not rotation) and copula_package_offers(call, family, rotation)
    }
    for code, theirs in zip(cases, run_r("copula", cases), strict=True):
        own, atol = cases[code]
        assert_allclose(own, theirs, atol=atol, err_msg=code)


@pytest.mark.parametrize(("family", "build"), families("statsmodels").items())
def test_statsmodels_families_and_functions(family, build):
    from statsmodels.distributions.copula import api, depfunc_ev

    cop = eval(build, vars(api) | vars(depfunc_ev) | PARAMS[family])
    for call, own in calls("statsmodels"):
        if family == "student" and "cdf" in call:  # statsmodels has none
            continue
        theirs = eval(call, {"np": np, "cop": cop, "U": POINTS})
        assert_allclose(ours(own, member(family)), theirs, atol=1e-6, err_msg=call)


# Fits, vines, and the reasons why a number may differ

SAMPLE = member("clayton", 270).sample(300, random_state=0)
# Seven rows in ten are tied, as dry days are.
TIED = EmpiricalCDF().fit_transform(np.maximum(SAMPLE, [0.7, 0]))
# A vine of four variables as R writes it. Its pairs, by place, all change if their columns swap.
MATRIX = np.array([[4, 0, 0, 0], [3, 1, 0, 0], [1, 3, 3, 0], [2, 2, 2, 2]])
PLACES = list(zip(*np.tril_indices(4, -1), strict=True))
ROWS = np.asfortranarray(np.random.default_rng(0).uniform(0.1, 0.9, (6, 4)))


def pair_of_vine(library, M, i, j, copula):
    """Return the pair for the entry M[i, j] as the page says, counting from 0."""
    (row,) = (row for row in table("Vine matrices") if row["Library"] == [library])
    first, second = (
        eval(row[end][0], {"M": M, "i": i, "j": j, "d": 4}) for end in ("first", "second")
    )
    given = M[i + 1 :, j] if library == "VineCopula" else M[:i, j]
    place = {"first": int(first) - 1, "second": int(second) - 1, "given": (given - 1).tolist()}
    return place | {
        "family": copula.family_,
        "rotation": copula.rotation_,
        "params": copula.params_,
    }


def assert_matrix_gives_the_trees(matrix, vine, swapped):
    fitted = VineCopula(["gaussian"], structure=matrix).fit(vine.sample(100, random_state=0))
    ends = ["second", "first"] if swapped else ["first", "second"]
    found = fitted.edges_[[*ends, "given"]].itertuples(index=False, name=None)
    assert set(found) == set(vine.edges_[["first", "second", "given"]].itertuples(False, None))


def test_vinecopulas_vines():
    turned = [pair for pair in vinecopula_pairs() if pair[1].rotation_ in (90, 270)]
    pairs = dict(zip(PLACES, turned[::3], strict=True))
    vine = VineCopula.from_params(
        [pair_of_vine("VineCopula", MATRIX, *place, own) for place, (_, own) in pairs.items()]
    )
    code = ["f <- p <- q <- matrix(0, 4, 4)"]
    for (i, j), (build, _) in pairs.items():
        at = f"[{i + 1}, {j + 1}]"
        code.append(f"{build}; f{at} <- cop$family; p{at} <- cop$par; q{at} <- cop$par2")
    code.append(f"log(RVinePDF(U, RVineMatrix({in_r(MATRIX)}, f, p, q)))")
    (theirs,) = run_r("VineCopula", ["\n".join(code)], ROWS)
    assert_allclose(vine.score_samples(ROWS), theirs, atol=1e-6)
    assert_matrix_gives_the_trees(MATRIX, vine, swapped=True)


def test_pyvinecopulibs_vines(pv):
    turned = (pair for pair in pyvinecopulib_pairs(pv) if pair[1].rotation_ in (90, 270))
    pairs = dict(zip(PLACES, list(turned)[::3], strict=True))
    pairs = {(3 - i, j): pair for (i, j), pair in pairs.items()}
    theirs = pv.Vinecop.from_structure(
        matrix=np.asfortranarray(MATRIX[::-1], dtype=np.uint64),
        pair_copulas=[[pairs[i, j][0] for j in range(3 - i)] for i in range(3)],
    )
    matrix = np.array(theirs.matrix)
    assert all(str(theirs.get_pair_copula(*place)) == str(pairs[place][0]) for place in pairs)
    vine = VineCopula.from_params(
        [pair_of_vine("pyvinecopulib", matrix, *place, own) for place, (_, own) in pairs.items()]
    )
    assert_allclose(vine.score_samples(ROWS), np.log(theirs.pdf(ROWS)), atol=1e-6)
    assert_matrix_gives_the_trees(matrix, vine, swapped=False)


def test_vinecopulas_fits():
    tied = in_r(TIED)
    known, fit, (reported, from_curvature), chosen, on_ties, student = run_r(
        "VineCopula",
        [
            f"c({', '.join(f'exists({name!r})' for name in counterparts('VineCopula'))})",
            "BiCopEst(u, 1 - v, 3, se = TRUE)[c('par', 'se')]",
            "e <- BiCopEst(u, v, 33, se = TRUE); "
            "c(e$se, (-optimHess(e$par, function(p) sum(log(BiCopPDF(u, v, 33, p)))))^-0.5)",
            "BiCopSelect(u, v, c(1, 3, 4, 5))$family",
            f"tied <- {tied}; BiCopEst(tied[, 1], tied[, 2], 33)$par",
            "BiCopCDF(0.2, 0.7, 2, 0.5, 4.4)",
        ],
        SAMPLE,
    )
    assert known.all()
    fisher = RotatedCopula("clayton", std_error="fisher").fit(SAMPLE)
    assert_allclose([fisher.params_["theta"], fisher.std_errors_["theta"]], fit, rtol=2e-3)
    assert from_curvature == pytest.approx(fisher.std_errors_["theta"], rel=2e-3)
    assert 0.9 < reported / from_curvature < 0.98
    assert RotatedCopula("clayton").fit(SAMPLE).std_errors_["theta"] > 1.1 * fit[1]
    best = CopulaSelector(["gaussian", "clayton", "gumbel", "frank"]).fit(SAMPLE)
    assert (best.family_, best.rotation_, *chosen) == ("clayton", 270, 33)
    points = RotatedCopula("clayton", 270, ties="points").fit(TIED)
    assert_allclose(points.params_["theta"], -on_ties, rtol=1e-3)
    assert RotatedCopula("clayton", 270).fit(TIED).params_["theta"] > -2 * on_ties
    rounded = RotatedCopula.from_params("student", rho=0.5, nu=4)
    assert_allclose(rounded.cdf([[0.2, 0.7]]), student, atol=1e-7)


def test_pyvinecopulibs_fits(pv):
    assert all(attrgetter(name)(pv) is not None for name in counterparts("pyvinecopulib"))
    clayton = pv.Bicop.from_family(pv.BicopFamily.clayton, rotation=270)
    clayton.fit(np.asfortranarray(TIED))
    points = RotatedCopula("clayton", 270, ties="points").fit(TIED)
    assert_allclose(points.params_["theta"], clayton.parameters, rtol=1e-3)
    assert pv.Bicop.from_family(pv.BicopFamily.student).parameters_upper_bounds[1] == 50
    assert pv.Bicop.from_family(pv.BicopFamily.bb7).parameters_upper_bounds[0] == 6
    controls = pv.FitControlsVinecop(
        [pv.BicopFamily.gaussian], selection_criterion="mbicv", select_trunc_lvl=True
    )
    chain = EllipticalCopula.from_params(0.7 ** np.abs(np.subtract.outer(range(5), range(5))))
    U = np.asfortranarray(chain.sample(500, random_state=0))
    sparse = VineCopula(["gaussian"], criterion="mbicv", truncation="auto").fit(U)
    assert sparse.loglik_ == pytest.approx(pv.Vinecop.from_data(U, controls).loglik(U), abs=0.5)


def test_the_copula_packages_fits():
    U = EllipticalCopula.from_params(0.5 + 0.5 * np.eye(3)).sample(200, random_state=0)
    known, correlations, tawn, negative = run_r(
        "copula",
        [
            f"c({', '.join(f'exists({name!r})' for name in counterparts('copula'))})",
            "coef(fitCopula(normalCopula(dim = 3, dispstr = 'un'), U, estimate.variance = FALSE))",
            "pCopula(c(0.2, 0.7), tawnCopula(0.6))",
            "pCopula(c(0.05, 0.05), claytonCopula(-0.5))",
        ],
        U,
    )
    assert known.all()
    fitted = EllipticalCopula().fit(U).correlation_
    assert_allclose(fitted[np.triu_indices(3, 1)], correlations, atol=2e-3)
    x, y = -np.log([0.2, 0.7])
    assert tawn == pytest.approx(0.2 * 0.7 * np.exp(0.6 * x * y / (x + y)))  # the mixed model
    assert negative == 0  # every rotation of ours has some probability in every corner
