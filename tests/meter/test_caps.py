from tallow.config.limits import Limits
from tallow.meter.caps import CAPS


def test_the_table_has_a_row_for_each_cap_in_the_settings_and_names_only_settings():
    settings = set(Limits.model_fields)
    caps = {
        name
        for name in settings
        if name.startswith(("max_tokens_per_", "max_usd_per_", "max_percent_"))
    }
    assert {cap.setting for cap in CAPS} == caps
    assert {cap.mode_setting for cap in CAPS if cap.mode_setting} <= settings
