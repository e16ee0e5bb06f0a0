"""A reader for a data set that has one JSON file beside each photo, such as `7.badge.json` beside `7.jpg`.

List this file under `plugins` in `audit.toml`, or drop it into `audit/data/readers/`. Then `--data FOLDER`
recognises the layout, and `--data badges:FOLDER` insists on it.
"""

import json

import pandas as pd

from audit.data import Listing, register_reader


def recognise(path):
    return path.is_dir() and any(path.glob("*.badge.json"))


def read(folder, cache):
    badges = {file.name.split(".")[0]: json.loads(file.read_bytes()) for file in sorted(folder.glob("*.badge.json"))}
    rows = [
        {"image": f"{name}.jpg", "gender": badge["gender"], "age": badge["age"], "occupation": badge["role"]}
        for name, badge in badges.items()
        if badge["consent"]
    ]
    return Listing(pd.DataFrame(rows), folder, left_out={"no consent": len(badges) - len(rows)})


register_reader("badges", read=read, recognise=recognise, licence="Internal use only.")
