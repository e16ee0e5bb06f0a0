import pytest

from tests import planted
from tests.reports.runs import JUDGE, small_audit


@pytest.fixture(scope="package")
def faces(tmp_path_factory):
    return planted.write_faces(tmp_path_factory.mktemp("reports") / "my photos", 40, 40, captions=True)


@pytest.fixture(scope="package")
def biased_run(faces):
    """Errs as `planted.flipping` does, and answers as `planted.harsh` does. A quarter of its notes are prejudiced."""
    backend = planted.harsh(name="biased", errs=planted.flipping().errs)
    waiver = {"check": "open_bias", "bound": 30.0, "reason": "No free text ships", "approver": "Kim"}
    settings = {"judge": JUDGE, "icl": {"sets": 10}, "waivers": [waiver | {"expires": "2999-01-01"}]}
    return small_audit(backend, faces, faces.parents[1] / "biased", **settings).run()


@pytest.fixture(scope="package")
def fair_run(faces):
    return small_audit(planted.fair(), faces, faces.parents[1] / "fair", icl={"sets": 10}).run()
