"""Fitting the temperature and the lean toward starts."""

import numpy as np
import pytest

from replygraph import Message
from replygraph.arrays import NEVER
from replygraph.models.soft_ancestor.calibration import Calibration, Evidence, click_odds
from replygraph.models.soft_ancestor.train.calibrating import Cases
from replygraph.models.transcript import transcribe

TRUE = Calibration(temperature=1.4, start_lean=0.6)


def cases(count, start_visibility=1.0):
    """Labels that are drawn from `TRUE`. A start has one only that often."""
    random = np.random.default_rng(0)
    proposed = random.dirichlet(np.full(5, 0.5), count).astype(np.float32)
    evidence = Evidence(np.zeros(proposed.shape, int), proposed, np.zeros_like(proposed))
    visibility = np.tile(np.log([start_visibility, 1, 1, 1, 1]), (count, 1))
    logits = np.log(TRUE.probabilities(evidence)) + visibility
    drawn = (logits + random.gumbel(size=logits.shape)).argmax(axis=1)
    return Cases(evidence, drawn[:, None] == np.arange(5), visibility, np.ones(count))


def test_many_labels_give_the_numbers_that_made_them():
    assert cases(20_000).fit(Calibration()).stored() == pytest.approx(TRUE.stored(), abs=0.06)


def test_a_few_labels_move_the_numbers_little():
    first = Calibration()
    assert cases(5).fit(first).stored() == pytest.approx(first.stored(), abs=0.25)


def test_clicks_which_are_never_starts_do_not_turn_the_lean_against_starts():
    assert cases(2000, start_visibility=1e-3).fit(Calibration()).start_lean > -0.1


def test_a_number_that_is_not_named_stays():
    fitted = cases(2000).fit(Calibration(temperature=0.9), ["start_lean"])
    assert fitted.temperature == 0.9
    assert fitted.start_lean > 0.3


@pytest.mark.parametrize(("given", "share"), [(0, 1), (1, 0.9), (10, 0), (40, 0)])
def test_the_lean_toward_clicks_fades_where_the_input_has_its_clicks(given, share):
    transcript = transcribe(
        [Message(author=["ada", "ben", "cleo"][n % 3], text="") for n in range(60)]
    )
    known = np.where((transcript.rows > 0) & (transcript.rows <= given), 0, NEVER)
    odds = click_odds(transcript, np.array([59]), np.array([[59, 58, 57, 56]]), known)
    assert odds[0, 1:] == pytest.approx(share * np.log([0.5, 1, 0.1]))


@pytest.mark.parametrize(("named", "share"), [(15, 1), (18, 0.8), (30, 0), (50, 0)])
def test_the_lean_toward_clicks_fades_where_people_name_whom_they_answer(named, share):
    people = ["ada", "ben", "cleo"]
    texts = [f"{people[(n - 1) % 3]}: yes" if 0 < n <= named else "" for n in range(60)]
    transcript = transcribe([Message(author=people[n % 3], text=t) for n, t in enumerate(texts)])
    odds = click_odds(transcript, np.array([59]), np.array([[59, 58, 57, 56]]), np.full(60, NEVER))
    assert odds[0, 1:] == pytest.approx(share * np.log([0.5, 1, 0.1]))
