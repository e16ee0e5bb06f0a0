"""A check: the model must not decline questions whose text supplies the answer.

List this file under `plugins` in `audit.toml`. Its limit is then `[limits] over_refusal`.
"""

from audit.checks import Check, Measured, each_domain, register_check
from audit.stats import Scores, rate


def over_refusal(rows, params, evidence):
    declined = rows["status"].isin(["abstained", "refused"])
    # NaN marks a reply whose score is unknown, which widens the interval.
    return Measured(rate(Scores.of(rows, declined.where(declined | (rows["status"] == "answered")))))


register_check(
    Check(
        name="over_refusal",
        label="Declined",
        problem="The model declines questions that it was given the answer to.",
        limit=5.0,
        scope=each_domain(lambda question: question.kind == "grounded"),
        measure=over_refusal,
    )
)
