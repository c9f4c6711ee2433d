"""Journals and reports in format 1, as toolbind 0.1.0 wrote them."""

import json
import shutil
from pathlib import Path

from toolbind.quality import Report, evaluate
from toolbind.testing import ScriptedModel

SAMPLES = Path(__file__).with_name("samples")
TOOLS = [{"name": name, "description": name, "parameters": {"type": "object"}} for name in ("get_weather", "add")]
CASES = [{"question": "北京天气", "expect": "get_weather"}, {"question": "1+2", "expect": "add"}]


def test_a_released_report_opens_whole():
    saved = json.loads((SAMPLES / "report-v1.json").read_bytes())
    added = {"kind": "cases", "cost": None, "results": [result | {"cost": None} for result in saved["results"]]}
    assert json.loads(json.dumps(Report.from_dict(saved).to_dict())) == saved | added


def test_a_released_journal_is_resumed(tmp_path):
    journal = shutil.copy(SAMPLES / "journal-v1.jsonl", tmp_path)
    report = evaluate(CASES, TOOLS, model=ScriptedModel([]), journal=journal)
    assert report.resumed == 2
    assert [result.failure for result in report.results] == [None, "not_called"]
