"""Our whole call of `fit` beside a peer's, to the same objective."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from harness.goals import Figure
from harness.processes import Measured, measure, module
from harness.race import Race, every_turn
from harness.work import Work

from speed.fits.problems import MAIN_PROBLEMS, PROBLEMS, Problem
from speed.peers.search import best_keras, best_solver


def our_fit(name: str, file: Path, *options: str) -> Measured:
    answer = measure(*module("speed.fits.ours", name, file, *options)).answer
    return Measured(answer["seconds"], answer=answer)


def against_peer(name: str, work: Work) -> Race:
    problem, fits = PROBLEMS[name], list[Measured]()
    file, memo = problem.file(work), work.path(f"best-peer-{name}.json")

    def ours() -> Measured:
        fits.append(our_fit(name, file))
        return fits[-1]

    if problem.train:
        peer, peer_name = best_keras(name, file, memo), "Keras"
    else:
        peer = best_solver(name, file, memo, lambda: fits[0].answer["objective"] * (1 + problem.tolerance))
        peer_name = "the best peer"
    return Race(every_turn(ours), peer, peer_name, problem.goal, more=partial(_exactness, problem))


def l2_auto(name: str, work: Work) -> Race:
    fit = partial(our_fit, name, PROBLEMS[name].file(work))
    return Race(every_turn(partial(fit, "auto")), every_turn(fit), "a single fit", as_long=4)


def _exactness(problem: Problem, ours: Measured, peer: Measured) -> list[Figure | str]:
    """The peer's settings, and any way in which our fit falls short of its."""
    ratio = ours.answer["objective"] / peer.answer["objective"]
    checks = [Figure(ratio, "times its objective", most=1 + problem.tolerance, digits=6)]
    checks += [] if problem.train else [Figure(ours.answer["converged"], "of our fits converged", least=1, digits=0)]
    return [peer.answer["about"], *(check for check in checks if not check.is_met)]


MAIN_ROWS = list(MAIN_PROBLEMS)
ROWS: dict[str, Callable[[Work], Race]] = {
    **{name: partial(against_peer, name) for name in PROBLEMS},
    **{f"{name}-auto": partial(l2_auto, name) for name in ("mnist-softmax", "mnist-hinge")},
}
