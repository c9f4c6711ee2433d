from datetime import UTC, datetime

import pytest

from toolbind.errors import ToolException
from toolbind.toolkit import clock, get_current_time


@pytest.fixture
def friday_evening(monkeypatch):
    class Stopped(datetime):
        @classmethod
        def now(cls, tz=None):
            return datetime(2026, 12, 25, 18, 30, tzinfo=UTC).astimezone(tz)

    monkeypatch.setattr(clock, "datetime", Stopped)


@pytest.mark.parametrize(
    ("zones", "expected"),
    [
        (["Asia/Shanghai", "asia/shanghai", "北京时间", "Beijing"], "26 02:30:00 Saturday (Asia/Shanghai, UTC+08:00)"),
        (["America/New_York", "new york"], "25 13:30:00 Friday (America/New_York, UTC-05:00)"),
        (["UTC+8", "GMT+8", "+08:00", "ＵＴＣ＋８"], "26 02:30:00 Saturday (UTC+08:00)"),
        (["UTC-3:30"], "25 15:00:00 Friday (UTC-03:30)"),
        (["UTC", "utc"], "25 18:30:00 Friday (UTC+00:00)"),
    ],
)
def test_zones(friday_evening, zones, expected):
    assert {get_current_time(zone) for zone in zones} == {f"2026-12-{expected}"}


@pytest.mark.parametrize("args", [{}, {"timezone": None}, {"timezone": ""}, {"timezone": "local"}])
def test_local_time_is_the_default(friday_evening, args):
    local = datetime(2026, 12, 25, 18, 30, tzinfo=UTC).astimezone()
    assert get_current_time.invoke(args).startswith(f"{local:%Y-%m-%d %H:%M:%S}")


@pytest.mark.parametrize("zone", ["Mars/Olympus", "../zone", "UTC+99", "Asia"])
def test_an_unknown_zone_gets_an_example(zone):
    with pytest.raises(ToolException, match="Asia/Shanghai"):
        get_current_time(zone)
