"""eval, why and tune from the command line, against a loopback server, on the files of the example."""

import json
import shutil
import threading
from pathlib import Path

import pytest

from tests.support.chat_server import ChatServer, refusal
from tests.support.cli import start_toolbind, toolbind
from tests.support.examples import run_example

EXAMPLE = Path(__file__).parents[2] / "examples" / "descriptions"
CASES, UNHELPFUL, DESCRIBED = (EXAMPLE / name for name in ("cases.yaml", "unhelpful.py", "described.py"))
HOSTILE = "<img src=x onerror=alert(1)>\x1b[2J[red]"


def question_of(body):
    return body["messages"][-1]["content"]


def reader(body):
    """Calls a tool that is described as being for the weather, when asked about it."""
    if "tools" not in body:
        return "查询天气" if "Tool: tool_a" in question_of(body) else "另一个没有用的工具"
    names = [entry["function"]["name"] for entry in body["tools"] if "天气" in entry["function"]["description"]]
    if names and body["model"] != "mute" and set("气度雨冷伞风") & set(question_of(body)):
        return {"name": names[0], "args": {"text": "北京"}}
    return HOSTILE


@pytest.fixture
def server():
    with ChatServer(reader) as running:
        yield running


def run(server, *arguments):
    return toolbind(*arguments, "--model", "mock", "--base-url", server.url)


def test_eval_reports_and_sets_the_exit_status(server):
    result = run(server, "eval", CASES, "--tools", DESCRIBED)
    assert result.status == 1
    assert "Accuracy 42.9% (12 of 28; 95% interval 27% to 61%)." in result.out
    assert "not called 16, wrong tool 0" in result.out
    assert "Expected \\ called" in result.out
    assert "\x1b" not in result.out
    assert "Evaluating: 28/28" in result.err
    passing = run(server, "eval", CASES, "--tools", DESCRIBED, "--min-accuracy", "0.4", "--json")
    assert (passing.status, passing.json["passed"], passing.json["resumed"]) == (0, 12, 0)


def test_the_report_does_not_overwrite_the_cases(server, save):
    cases = save("cases.csv", "question,expect\nHi,none")
    assert "would overwrite" in run(server, "eval", cases, "--tools", DESCRIBED, "--html", cases).err
    assert cases.read_bytes() == b"question,expect\nHi,none"


def test_eval_compares_tools_models_and_saved_reports(server, save):
    saved = save("old.json", run(server, "eval", CASES, "--tools", UNHELPFUL, "--json").out)
    for baseline in (("--baseline-tools", UNHELPFUL), ("--baseline-model", "mute"), ("--baseline", saved)):
        result = run(server, "eval", CASES, "--tools", DESCRIBED, *baseline)
        assert "From 4 to 12 of 28: 8 fixed, 0 broken. The difference is unlikely to be chance" in result.out
        assert "fixed  [1] 上海今天天气怎么样？" in result.out


def test_eval_takes_schemas_for_tools(server, save):
    save("tools.json", json.dumps([{"name": "sky", "description": "天气", "parameters": {"text": {"type": "string"}}}]))
    assert run(server, "eval", save("a.csv", "问题,工具\n下雨吗,sky"), "--tools", "tools.json").status == 0


def test_a_second_eval_repeats_only_the_provider_errors():
    failing = ["杭州在下雨吗？"]
    with ChatServer(lambda body: refusal(400, "Not now") if question_of(body) in failing else reader(body)) as server:
        first = run(server, "eval", CASES, "--tools", DESCRIBED)
        assert first.status == 3
        assert "(11 of 27;" in first.out
        failing.clear()
        second = run(server, "eval", CASES, "--tools", DESCRIBED, "--json").json
        assert (len(server.requests), second["resumed"], second["passed"]) == (29, 27, 12)


@pytest.mark.real
def test_eval_resumes_after_a_kill():
    reached = threading.Event()

    def reply(body):
        if len(server.requests) == 6:
            reached.set()
            server.stopping.wait()
        return reader(body)

    arguments = ("eval", CASES, "--tools", DESCRIBED, "--json", "-j", "1")
    with ChatServer(reply) as server:
        with start_toolbind(*arguments, "--model", "mock", "--base-url", server.url) as process:
            was_reached = reached.wait(60)
            process.kill()
        assert was_reached
        report = run(server, *arguments).json
        assert (report["resumed"], report["passed"], len(server.requests)) == (5, 12, 29)


def test_why_explains_one_question(server):
    result = run(server, "why", "北京下雨吗", "--tools", DESCRIBED, "--expect", "tool_c")
    assert result.status == 1
    assert "The rival is tool_a" in result.out
    assert "shares 下雨, 北京 with the question" in result.out
    shown = toolbind(*result.err.partition("The exact request: toolbind ")[2].split())
    assert shown.json == server.requests[0].body
    right = run(
        server, "why", "北京下雨吗", "--tools", DESCRIBED, "--expect", "tool_a", "--args", "text=北京", "--json"
    )
    assert (right.status, right.json["passed"]) == (0, True)
    assert run(server, "why", "你好", "--tools", DESCRIBED, "--expect", "none").status == 0


def test_tune_prints_old_and_new_with_their_place(server):
    result = run(server, "tune", CASES, "--tools", UNHELPFUL, "--check")
    assert result.status == 1
    assert f"KEPT  tool_a  {UNHELPFUL}:6\n    old: 一个工具\n    new: 查询天气\n" in result.out
    assert "NOT KEPT  tool_b" in result.out
    assert "too few cases to rule out chance" in result.out
    data = run(server, "tune", CASES, "--tools", UNHELPFUL, "--json")
    assert (data.status, data.json["held_out"]["before"], data.json["held_out"]["after"]) == (0, 2, 6)


def test_the_examples_descriptions_differ_for_the_linter():
    assert (toolbind("lint", UNHELPFUL).status, toolbind("lint", DESCRIBED).status) == (1, 0)


@pytest.mark.real
def test_the_example_runs(server):
    process = run_example("descriptions", "--model", "mock", "--base-url", server.url)
    assert process.returncode == 0, process.stderr
    scores = [" ".join(line.split()[:4]) for line in process.stdout.splitlines()[-3:]]
    assert scores == ["unhelpful 2 of 14", "described 6 of 14", "tuned 6 of 14"]


@pytest.mark.real
def test_the_html_report_in_a_browser(server, tmp_path):
    from playwright.sync_api import sync_playwright

    run(server, "eval", CASES, "--tools", DESCRIBED, "--baseline-tools", UNHELPFUL, "--html", "report.html")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--disable-background-networking"]
        )
        page = browser.new_page(viewport={"width": 390, "height": 800})
        requested = []
        page.on("request", lambda request: requested.append(request.url))
        page.goto((tmp_path / "report.html").as_uri())
        assert len(requested) == 1
        assert page.locator("img").count() == 0
        assert "<img src=x" in page.locator("details[open]").first.inner_text()
        assert page.locator(".matrix td.good").all_inner_texts() == ["8", "4"]
        fill, track = (page.locator(name).nth(1).bounding_box()["width"] for name in (".fill", ".track"))
        assert fill / track == pytest.approx(12 / 28, abs=0.01)
        assert page.evaluate("document.documentElement.scrollWidth") == 390


def test_parameters_under_another_key_do_not_pass_for_none(save):
    schemas = save("tools.json", '[{"name": "add", "params": {"properties": {"a": {}}}}]')
    assert 'belong in "parameters", not "params"' in toolbind("lint", schemas).err
