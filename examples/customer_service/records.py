"""Customers and their monthly usage, in SQLite. All of it is made up."""

import random
import sqlite3
from datetime import date

CITIES = {"1001": "杭州", "1002": "北京", "1003": "广州"}


def sample_database():
    """Records for this month and the eleven before it, so that "this month" always has one."""
    # Tools run on threads, which may share a connection but not its cached statements.
    database = sqlite3.connect(":memory:", check_same_thread=False, cached_statements=0)
    database.row_factory = sqlite3.Row
    database.execute(
        "CREATE TABLE usage (user_id TEXT, month TEXT, cleanings INT, area_m2 INT, minutes INT, filter_left INT,"
        " brush_left INT, faults TEXT, PRIMARY KEY (user_id, month))"
    )
    today = date.today()
    for back in range(12):
        year, month = divmod(today.year * 12 + today.month - 1 - back, 12)
        rows = [(user_id, f"{year}-{month + 1:02}", *made_up_usage(user_id, back)) for user_id in CITIES]
        database.executemany("INSERT INTO usage VALUES (?, ?, ?, ?, ?, ?, ?, ?)", rows)
    database.commit()
    database.execute("PRAGMA query_only = ON")
    return database


def made_up_usage(user_id, months_back):
    dice = random.Random(f"{user_id} {months_back}")
    cleanings = dice.randint(8, 28)
    area, minutes = cleanings * dice.randint(45, 110), cleanings * dice.randint(40, 90)
    faults = dice.choice(["无", "无", "E03 主刷被缠住 2 次", "E05 无法回充 1 次"])
    return cleanings, area, minutes, dice.randint(5, 95), dice.randint(5, 95), faults
