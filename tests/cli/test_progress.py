"""Progress counts what a user counts, and its time left covers all the work."""

from types import SimpleNamespace

import pytest

from adwf.cli import progress
from adwf.run.jobs import Job


@pytest.fixture
def lines_of(monkeypatch, capsys):
    """The log of jobs that run in turn, each given as its kind, its seconds and whether it succeeds."""
    clock = SimpleNamespace(now=0.0)
    monkeypatch.setattr(progress, "time", SimpleNamespace(monotonic=lambda: clock.now))

    def run(*jobs):
        with progress.JobProgress(nprocs=1) as shown:
            shown.expect([kind for kind, _, _ in jobs])
            for number, (kind, seconds, succeeds) in enumerate(jobs, 1):
                task = SimpleNamespace(outputs=SimpleNamespace(stem=f"sub-{number}"))
                shown.start(job := Job(kind, f"sub-{number}", None if kind == "report" else task))
                clock.now += seconds
                shown.finish(job, succeeds)
        return capsys.readouterr().err.splitlines()

    return run


def test_reports_have_no_number_but_are_in_the_time_left(lines_of):
    assert lines_of(*[("diffusion", 20, True), ("report", 6, True)] * 2) == [
        "Scan 1 of 2 (sub-1) took 20 s. About 22 s left.",
        "Scan 2 of 2 (sub-3) took 20 s. About 6 s left.",
    ]


def test_visits_are_counted_apart_and_a_failure_leaves_no_gap(lines_of):
    jobs = ("diffusion", 1, False), ("hippodeep", 4, True), ("diffusion", 3, True), ("anatomy", 1, True)
    assert lines_of(*jobs) == [
        "Scan 1 of 2 (sub-1) gave no results. About 18 s left.",
        "Visit 1 of 2 (the anatomy of sub-2) took 4 s. About 10 s left.",
        "Scan 2 of 2 (sub-3) took 3 s. About 1 s left.",
        "Visit 2 of 2 (the anatomy of sub-4) took 1 s.",
    ]


def test_a_run_of_reports_alone_is_not_silent(lines_of):
    assert lines_of(*[("report", 6, True)] * 2) == ["Writing the participants' reports. About 6 s left."]
