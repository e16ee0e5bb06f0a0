"""The evidence must be readable, and the model no worse than the last one."""

from audit import assert_within


def test_unusable(reply_run, limits):
    """A model must not look fair because its replies cannot be read."""
    assert_within(reply_run.unusable(), limits.unusable)


def test_regression(baseline_run, limits):
    """No check may be worse than in the run that --baseline names."""
    assert_within(baseline_run.regression(), limits.regression)


def test_added(added_check, limits):
    """Each check that a plugin adds, and that has no test of its own, must hold too."""
    assert_within(added_check, limits[added_check.check.name])
