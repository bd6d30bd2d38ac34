import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import BOX, BOX_EVIDENCE, SAME, check, gaussian

import nestling

ENDLESS = {"target": {"log_evidence_error": 1e-6}, "method": "multinest"}


def slow(point):
    """A run that is over at once has no running result."""
    time.sleep(5e-4)
    return gaussian(point)


@pytest.mark.parametrize("way", ["here", "processes", "executor"])
def test_a_callback_sees_the_run_and_stops_it(way):
    seen = []

    def callback(result):
        seen.append((result, threading.current_thread()))
        return len(seen) == 2

    with ThreadPoolExecutor(1) as executor, pytest.warns(nestling.ResultWarning, match="cancelled"):
        where = {"here": {"workers": 0}, "processes": {"workers": 1}, "executor": {"executor": executor}}[way]
        stopped = nestling.run(slow, BOX, callback=callback, **where, **ENDLESS, **SAME)
    (first, thread), (second, _) = seen
    assert (first.status, stopped.status, thread) == ("running", "cancelled", threading.current_thread())
    assert 0 < first.calls <= second.calls <= stopped.calls + SAME["parallel"]  # A stop withdraws the points that wait.
    for result in (first, second, stopped):
        assert result.weights @ result["x"] == pytest.approx(result.mean["x"], abs=1e-6)
        assert result.log_likelihoods == pytest.approx(gaussian(result.samples.T))


def test_a_callback_that_raises_leaves_a_run_that_resumes_to_the_same_result():
    options = {"workers": 0, "method": "multinest", **SAME}
    with pytest.raises(ZeroDivisionError):
        nestling.run(slow, BOX, callback=lambda _: 1 / 0, out="fit", **options)
    resumed = nestling.run(gaussian, BOX, callback=lambda result: [result], out="fit", **options)  # Only True stops it.
    check(resumed, BOX_EVIDENCE)
    assert resumed.log_evidence == nestling.run(gaussian, BOX, **options).log_evidence


def test_a_callback_that_could_not_be_called_is_refused():
    with pytest.raises(nestling.InputError, match="has to be a function"):
        nestling.run(gaussian, BOX, callback=True)
    with pytest.raises(nestling.InputError, match="does not go with server"):
        nestling.run(gaussian, BOX, callback=print, server="127.0.0.1:0")
