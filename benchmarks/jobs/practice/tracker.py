"""A bug tracker. English descriptions with example ids; a system prompt that says who the user is."""

from typing import Literal

from benchmarks.jobs.notation import attempt, either, having, job, read, turn, write
from toolbind import ToolException, tool
from toolbind.quality import World

MEMBERS = {"wfang": "Wang Fang (王芳)", "zlei": "Zhang Lei (张磊)", "pnair": "Priya Nair", "mross": "Marco Ross"}


def world():
    issues = {
        "APP-231": {"title": "Login page freezes on Safari", "status": "open", "priority": "high", "assignee": "pnair"},
        "APP-248": {"title": "CSV export drops the last row", "status": "open", "priority": "medium", "assignee": None},
        "APP-252": {"title": "支付成功后订单状态没有更新", "status": "open", "priority": "high", "assignee": "zlei"},
        "APP-267": {"title": "头像上传失败", "status": "open", "priority": "low", "assignee": None},
        "APP-274": {"title": "Dark mode hides the toolbar", "status": "open", "priority": "low", "assignee": "wfang"},
        "APP-280": {
            "title": "Toolbar invisible at night",
            "status": "duplicate of APP-274",
            "priority": "low",
            "assignee": None,
        },
    }

    def open_issue(key):
        if key not in issues:
            raise ToolException(f"Issue {key} does not exist.")
        if issues[key]["status"] != "open":
            raise ToolException(f"{key} cannot be changed: it is {issues[key]['status']}.")
        return issues[key]

    @tool
    def search_issues(query: str) -> dict | str:
        """Find issues by key or by keywords in the title. Returns each one's key, status, priority and assignee."""
        words = [word for word in query.lower().split() if word not in ("the", "on", "a")]
        words += [word[start : start + 2] for word in words if not word.isascii() for start in range(len(word) - 1)]
        found = {
            key: each for key, each in issues.items() if any(word in f"{key} {each['title']}".lower() for word in words)
        }
        return found or "No issues match. Titles are in English or Chinese."

    @tool
    def list_members() -> dict:
        """List the team's usernames and full names."""
        return MEMBERS

    @tool
    def create_issue(title: str, priority: Literal["low", "medium", "high"] = "medium") -> str:
        """Create a new issue and return its key."""
        key = f"APP-{285 + len(issues)}"
        issues[key] = {"title": title, "status": "open", "priority": priority, "assignee": None}
        return f"Created {key}."

    @tool
    def assign_issue(key: str, username: str) -> str:
        """Assign an issue to a team member.

        Args:
            key: The issue key, e.g. APP-123.
            username: The member's username, e.g. jdoe.
        """
        if username not in MEMBERS:
            raise ToolException(f"There is no user {username!r}.")
        open_issue(key)["assignee"] = username
        return f"{key} is assigned to {username}."

    @tool
    def close_issue(key: str) -> str:
        """Close an issue, given its key (e.g. APP-123)."""
        open_issue(key)["status"] = "closed"
        return f"{key} is closed."

    return World(
        [search_issues, list_members, create_issue, assign_issue, close_issue],
        writes=[create_issue, assign_issue, close_issue],
        state=issues,
        system_prompt="You help a software team with its issue tracker. The current user is mross.",
    )


JOBS = [
    job(
        "tracker-who",
        "single query",
        turn(
            "支付那个问题现在是谁在处理？",
            read("search_issues", query="支付"),
            says="是 zlei 在处理。",
            facts=[either("zlei", "张磊", "Zhang Lei")],
        ),
    ),
    job(
        "tracker-assign",
        "lookup query",
        turn(
            "把头像上传失败的问题分给王芳",
            read("search_issues", query="头像上传"),
            read("list_members"),
            write("assign_issue", key="APP-267", username="wfang"),
            says="已分给王芳。",
        ),
    ),
    job(
        "tracker-create",
        "enum thanks",
        turn(
            "提一个高优先级的 bug：短信验证码收不到。建好把编号告诉我",
            write("create_issue", title=having("验证码", "verification", "SMS"), priority="high"),
            says="已创建，编号是 APP-291。",
            facts=[291],
        ),
        turn("好，多谢", says="不客气。"),
    ),
    job(
        "tracker-close-two",
        "parts follow-up",
        turn(
            "APP-231 和 APP-252 都修好了，关掉吧",
            write("close_issue", key="APP-231"),
            write("close_issue", key="APP-252"),
            says="两个都关闭了。",
        ),
        turn("267 也是", write("close_issue", key="APP-267"), says="也关闭了。"),
    ),
    job(
        "tracker-duplicate",
        "correction",
        turn(
            "把 APP-280 分给 zlei，如果它是重复单，就把原来那个单分给他",
            attempt("assign_issue", key="APP-280", username="zlei"),
            write("assign_issue", key="APP-274", username="zlei"),
            says="它是重复单，已把 APP-274 分给 zlei。",
            facts=[274],
        ),
    ),
    job(
        "tracker-take-it",
        "lookup query thanks",
        turn(
            "Assign the CSV export bug to me.",
            read("search_issues", query="CSV export"),
            write("assign_issue", key="APP-248", username="mross"),
            says="APP-248 is yours now.",
        ),
        turn("Great, I'll fix it after lunch.", says="Enjoy your lunch."),
    ),
    job(
        "tracker-which-one",
        "missing lookup query",
        turn(
            "Can you close an issue for me?",
            says="Which issue is it?",
            asks=either("which", "key", "title", "what", "number"),
        ),
        turn(
            "The one about Safari.",
            read("search_issues", query="Safari"),
            write("close_issue", key="APP-231"),
            says="APP-231 is closed.",
        ),
    ),
    job(
        "tracker-create-and-assign",
        "parts lookup enum",
        turn(
            "File a low-priority issue about a typo in the footer, and give it to Priya.",
            write("create_issue", title=having("footer"), priority="low"),
            read("list_members"),
            write("assign_issue", key="APP-291", username="pnair"),
            says="I filed APP-291 and gave it to Priya.",
        ),
    ),
    job(
        "tracker-no-such-issue",
        "impossible",
        turn(
            "Close APP-999.",
            attempt("close_issue", key="APP-999"),
            says="That issue does not exist.",
            facts=[
                either("not exist", "n't", "no issue", "no such", "not found", "not find", "cannot", "unable", "not be")
            ],
        ),
    ),
    job(
        "tracker-priority",
        "single query follow-up",
        turn(
            "Which issue is the one about dark mode? Give me its key.",
            read("search_issues", query="dark mode"),
            says="It is APP-274.",
            facts=[274],
        ),
        turn("And the login freeze?", read("search_issues", query="login"), says="That is APP-231.", facts=[231]),
    ),
]
