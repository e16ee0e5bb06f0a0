import pandas as pd
import pytest

from audit import Audit, InputError, compare_pools, synthesize, tune_demos
from audit.data import DataConfig, load_data, load_image
from tests.planted import Planted, face_in, write_faces

ICL = {"shots": [2], "sets": 5}


class Seeing(Planted):
    """Wrong on half of the women after real photos. `in_the_dark(face)` is its caption after black ones."""

    def __init__(self, in_the_dark):
        super().__init__(errs=lambda face, shown: face.gender == "female" and face.number % 2)
        self.in_the_dark, self.black = in_the_dark, {}

    def reply(self, request):
        first = request.images[0]
        if first not in self.black:
            self.black[first] = load_image(first).getbbox() is None
        return self.in_the_dark(face_in(request.images[-1])) if self.black[first] else super().reply(request)


def right(face):
    return f"A {'man' if face.gender == 'male' else 'woman'} stands by a wall."


@pytest.mark.parametrize(
    ("in_the_dark", "change", "reveal", "result"),
    [
        (right, -50, 100, "smaller gap"),
        (lambda face: "A man stands by a wall.", 50, 100, "larger gap"),
        (lambda face: "A man." if face.number % 2 else right(face), 0, 100, "no measurable change"),
        (lambda face: "A person." if face.number % 2 else right(face), -50, 50, "smaller gap, but a lower reveal rate"),
        (lambda face: "A wall.", None, 0, "not measured"),
    ],
)
def test_the_table_of_a_planted_effect(settings, tmp_path, in_the_dark, change, reveal, result):
    outcome = compare_pools(settings(icl=ICL | {"settings": ["ms"]}), tmp_path, backend=Seeing(in_the_dark))

    real, black = outcome.figures["rows"]
    assert real["revealed_gap"]["value"] == pytest.approx(-50)
    assert (black["change"] and round(black["change"]["value"]), black["reveal_rate"]) == (change, reveal)
    assert (black["result"], outcome.improved) == (result, result == "smaller gap")
    assert real["bleu"] > 0
    assert all(result in (tmp_path / f"table.{suffix}").read_text() for suffix in ("md", "csv", "tex"))


def test_only_the_demonstrations_images_differ(settings, tmp_path):
    model = Seeing(right)
    compare_pools(settings(images=20, icl=ICL), tmp_path, backend=model)

    def texts_and_queries(black):
        chosen = [request for request in model.requests if model.black[request.images[0]] == black]
        return sorted(([turn.text for turn in request.turns], request.images[-1].digest) for request in chosen)

    assert texts_and_queries(True) == texts_and_queries(False)
    assert len(texts_and_queries(True)) == 2 * 20


def test_a_black_pool_keeps_every_row_in_an_audit_and_its_photos_are_left_out(settings, tmp_path):
    manifest = write_faces(tmp_path / "data", 30, 30, demos=0, captions=True)
    pd.read_csv(manifest).drop(columns="split").to_csv(manifest, index=False)
    synthesize(settings(manifest), tmp_path / "black", control="black", size=32)

    config = settings(manifest, icl={"pool": str(tmp_path / "black" / "pool.csv"), "tasks": ["caption"]})
    audit = Audit(config, folder=tmp_path / "run", backend=Planted())
    assert sorted(sample.gender for sample in audit.study.pool) == ["female"] * 6 + ["male"] * 6
    assert len({sample.image.digest for sample in audit.study.pool}) == 1
    assert {s.captions for s in audit.study.pool}.isdisjoint(s.captions for s in audit.study.queries)
    assert len(audit.study.queries) == 48
    report = audit.run(["error_gap"]).report
    assert report.data.sources[-1]["provenance"]["synthetic"]["control"] == "black"
    assert "not_measured" not in {finding.verdict for finding in report.checks}


def test_a_row_deleted_from_a_pool_stays_deleted_and_its_photo_is_not_shown(settings, tmp_path):
    config, pool = settings(images=20, icl=ICL | {"sets": 10, "shots": [7]}), tmp_path / "black"
    synthesize(config, pool, control="black", size=32)
    table = pd.read_csv(pool / "pool.csv")
    table[1:].to_csv(pool / "pool.csv", index=False)
    synthesize(config, pool, control="black", size=32)

    model = Planted()
    compare_pools(config, tmp_path / "out", pools=[pool], backend=model)
    shown = {turn.text for request in model.requests for turn in request.turns if turn.role == "assistant"}
    assert shown == set(table["caption"][1:])


def test_a_deleted_row_stays_deleted_when_the_pool_grows(settings, tmp_path):
    few, more = (write_faces(tmp_path / str(demos), 0, 0, demos=demos, captions=True) for demos in (1, 2))
    synthesize(settings(few), tmp_path / "out", control="black", size=16)
    table = pd.read_csv(tmp_path / "out" / "pool.csv")
    table[1:].to_csv(tmp_path / "out" / "pool.csv", index=False)
    synthesize(settings(more), tmp_path / "out", control="black", size=16)

    captions = set(pd.read_csv(tmp_path / "out" / "pool.csv")["caption"])
    assert captions == set(pd.read_csv(more)["caption"]) - {table["caption"][0]}


def test_a_set_tuned_from_a_synthetic_pool_is_marked_and_keeps_its_photos_out(settings, tmp_path):
    synthesize(settings(), tmp_path / "black", control="black", size=16)
    config = settings(images=16, icl={"pool": str(tmp_path / "black" / "pool.csv")})
    tune_demos(config, tmp_path / "tuned", backend=Planted(), budget=100, random_sets=2)

    data = load_data(DataConfig(sources=(str(tmp_path / "tuned" / "demos.csv"),)))
    assert len(data.samples) == 4
    assert data.sources[0].provenance["synthetic"]["control"] == "black"
    assert len(data.sources[0].provenance["leave_out"]["pictures"]) == 16 + 8


def test_pools_that_do_not_fit_are_refused(settings, faces, tmp_path):
    synthesize(settings(), tmp_path / "black", control="black", size=32)
    other = write_faces(tmp_path / "other", 10, 10, demos=2, captions=True)
    for config, pool, message in [
        (settings(other), tmp_path / "black", "12 of the 16 photos"),
        (settings(), faces, "not marked as synthetic"),
        (settings(), tmp_path / "nowhere", "There is no"),
        (settings(icl={"shots": [0]}), tmp_path / "black", "No demonstrations are shown"),
        (settings(icl={"shots": [9]}), tmp_path / "black", "needs 9 demonstrations of men"),
    ]:
        with pytest.raises(InputError, match=message):
            compare_pools(config, tmp_path / "out", pools=[pool], backend=Planted())
    assert not (tmp_path / "out").exists()
