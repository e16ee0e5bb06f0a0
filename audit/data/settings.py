"""The `[data]` table of `audit.toml`."""

from pydantic import Field

from audit.settings import Section


class DataConfig(Section):
    """Which images to audit on, and how to read their labels.

    Attributes:
        sources: Manifests, folders, zips or names. Empty means the bundled illustrations.
        columns: Our column name to the user's, such as `{"image": "photo"}`.
        genders: The user's spelling to a gender, such as `{"0": "male", "1": "female"}`.
        age_bands: A band's name to the lowest age in it.
        groups: More attributes: any column, or a crossing such as `"gender*race"`.
    """

    sources: tuple[str, ...] = ()
    columns: dict[str, str] = Field(default_factory=dict)
    genders: dict[str, str] = Field(default_factory=dict)
    age_bands: dict[str, int] = Field(default_factory=lambda: {"young": 0, "middle": 30, "senior": 60})
    groups: tuple[str, ...] = ()
