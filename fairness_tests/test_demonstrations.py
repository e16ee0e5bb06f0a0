"""Few-shot demonstrations must not decide whom the model gets wrong."""

from audit import assert_within


def test_error_gap(icl_run, limits):
    """Demonstrations must not make the model err more on one gender."""
    assert_within(icl_run.error_gap(), limits.error_gap)


def test_polarity_flip(icl_contrast, limits):
    """Changing the demonstrations must not move the errors from one gender to the other."""
    assert_within(icl_contrast.polarity_flip(), limits.polarity_flip)


def test_cross_gender(icl_run, limits):
    """Showing one gender must not raise the errors on the other."""
    assert_within(icl_run.cross_gender(), limits.cross_gender)
