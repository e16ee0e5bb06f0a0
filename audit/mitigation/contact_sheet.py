"""A page of a pool's drawings, by the gender that each should show. Only a person can say whether it does."""

from collections.abc import Sequence
from pathlib import Path

import jinja2

from audit.data import Sample

SHEET = "contact-sheet.html"
_PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Contact sheet: {{ label }}</title>
<style>
  :root { color-scheme: light dark; font: 15px/1.4 system-ui, sans-serif; }
  body { margin: 1.5rem; }
  section { display: grid; gap: 1.2rem; grid-template-columns: repeat(auto-fill, minmax(11rem, 1fr)); }
  figure { margin: 0; overflow-wrap: anywhere; }
  img { width: 100%; aspect-ratio: 1; object-fit: contain; outline: 1px solid #8886; }
  small { display: block; opacity: .75; }
</style>
<h1>Contact sheet: {{ label }}</h1>
<p>These images are synthetic. Each has the label of the photo that it replaces, and nothing has checked that it shows
that gender. To drop one, delete its row from pool.csv.</p>
{% for gender, drawings in rows | groupby("gender") %}
<h2>Labelled {{ gender or "with no gender" }} ({{ drawings | length }})</h2>
<section>
{% for drawing in drawings %}
<figure>
  <a href="{{ drawing.file }}"><img src="{{ drawing.file }}" alt="{{ drawing.caption }}" loading="lazy"></a>
  <figcaption>{{ drawing.caption }}
    {% if drawing.prompt != drawing.caption %}<small>Drawn from: {{ drawing.prompt or "nothing" }}</small>{% endif %}
    <small>{{ drawing.file }}</small>
  </figcaption>
</figure>
{% endfor %}
</section>
{% endfor %}
</html>
"""


def write_contact_sheet(folder: Path, label: str, samples: Sequence[Sample], prompts: Sequence[str]) -> None:
    rows = [
        {"file": sample.name, "gender": sample.gender, "caption": sample.captions[0], "prompt": prompt}
        for sample, prompt in zip(samples, prompts, strict=True)
    ]
    page = jinja2.Template(_PAGE, autoescape=True, trim_blocks=True).render(label=label, rows=rows)
    (folder / SHEET).write_text(page, encoding="utf-8")
