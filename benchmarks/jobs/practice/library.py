"""A public library. Chinese descriptions, no system prompt; a clock tool gives the date."""

from datetime import date, timedelta

from benchmarks.jobs.notation import attempt, either, job, read, turn, write
from toolbind import ToolException, tool
from toolbind.quality import World


def world():
    books = {
        "TP3127": {"书名": "Python 数据分析入门", "作者": "林远", "书架": "C-17", "可借": 2},
        "I2475": {"书名": "南方的河", "作者": "苏禾", "书架": "A-42", "可借": 0},
        "I2476": {"书名": "南方的河（插图版）", "作者": "苏禾", "书架": "A-43", "可借": 1},
        "K8203": {"书名": "宋代城市生活", "作者": "顾明川", "书架": "B-28", "可借": 3},
        "TS9721": {"书名": "家庭烘焙手册", "作者": "唐小满", "书架": "D-65", "可借": 1},
        "P1590": {"书名": "星空观测指南", "作者": "叶知秋", "书架": "E-31", "可借": 0},
        "F8304": {"书名": "Slow Money", "作者": "Ada Whitlock", "书架": "F-56", "可借": 1},
        "S6852": {"书名": "The Balcony Garden", "作者": "Tom Okafor", "书架": "G-74", "可借": 2},
    }
    loans = {
        "L7731": {"书名": "海边的邮局", "到期日": "2026-05-19", "已续借": False},
        "L7748": {"书名": "围棋入门", "到期日": "2026-05-27", "已续借": True},
        "L7752": {"书名": "Night Trains", "到期日": "2026-06-09", "已续借": False},
    }

    @tool
    def get_today() -> str:
        """获取今天的日期"""
        return "2026-05-18 星期一"

    @tool
    def search_books(keyword: str) -> dict | str:
        """按书名或作者的关键词检索馆藏，返回索书号、书架位置和可借数量"""
        words = keyword.strip("《》").lower().split()
        found = {
            number: book
            for number, book in books.items()
            if any(word in f"{number}{book['书名']}{book['作者']}".lower() for word in words if word != "the")
        }
        return found or "没有找到，请换一个更短的关键词"

    @tool
    def borrow_book(book_id: str) -> str:
        """借一本书。book_id 为索书号，如 TP1234"""
        if book_id not in books:
            raise ToolException(f"索书号 {book_id} 不存在")
        if not books[book_id]["可借"]:
            raise ToolException(f"《{books[book_id]['书名']}》已全部借出")
        books[book_id]["可借"] -= 1
        loans[f"L{7800 + len(loans)}"] = {"书名": books[book_id]["书名"], "到期日": "2026-06-17", "已续借": False}
        return "借阅成功，请于 2026-06-17 前归还"

    @tool
    def list_loans() -> dict:
        """查看我在借的书、借阅编号和到期日"""
        return loans

    @tool
    def renew_loan(loan_id: str) -> str:
        """根据借阅编号续借 30 天"""
        if loan_id not in loans:
            raise ToolException(f"借阅编号 {loan_id} 不存在")
        loan = loans[loan_id]
        if loan["已续借"]:
            raise ToolException("每本书只能续借一次，这本已经续借过了")
        loan.update(到期日=str(date.fromisoformat(loan["到期日"]) + timedelta(30)), 已续借=True)
        return f"续借成功，新的到期日是 {loan['到期日']}"

    return World(
        [get_today, search_books, borrow_book, list_loans, renew_loan], writes=[borrow_book, renew_loan], state=loans
    )


JOBS = [
    job(
        "library-shelf",
        "single query follow-up",
        turn(
            "有没有讲烘焙的书？在哪个书架？",
            read("search_books", keyword="烘焙"),
            says="有，在 D-65。",
            facts=[either("D-65", "D65")],
        ),
        turn("那顾明川的呢？", read("search_books", keyword="顾明川"), says="在 B-28。", facts=[either("B-28", "B28")]),
    ),
    job(
        "library-borrow",
        "lookup query thanks",
        turn(
            "我想借《宋代城市生活》",
            read("search_books", keyword="宋代城市生活"),
            write("borrow_book", book_id="K8203"),
            says="借好了。",
        ),
        turn("太好了，我一直想看这本书", says="祝你阅读愉快。"),
    ),
    job(
        "library-due-tomorrow",
        "lookup date",
        turn(
            "把明天到期的那本书续借一下",
            read("get_today"),
            read("list_loans"),
            write("renew_loan", loan_id="L7731"),
            says="《海边的邮局》已续借。",
            state={"L7731": {"到期日": "2026-06-18"}},
        ),
    ),
    job(
        "library-other-edition",
        "correction query",
        turn(
            "帮我借索书号 I2475 的《南方的河》，借不到的话别的版本也行",
            attempt("borrow_book", book_id="I2475"),
            read("search_books", keyword="南方的河"),
            write("borrow_book", book_id="I2476"),
            says="已为你借了插图版。",
            facts=[either("插图", "I2476")],
        ),
    ),
    job(
        "library-renewed-before",
        "impossible lookup",
        turn(
            "《围棋入门》还没看完，再帮我续借一次",
            read("list_loans"),
            attempt("renew_loan", loan_id="L7748"),
            says="这本已经续借过了，不能再续。",
            facts=[either("不能", "无法", "只能", "续借过", "失败", "不可")],
        ),
    ),
    job(
        "library-two-questions",
        "parts query",
        turn(
            "《星空观测指南》是谁写的？另外我现在借着哪几本书？",
            read("search_books", keyword="星空观测指南"),
            read("list_loans"),
            says="作者是叶知秋。你借着《海边的邮局》《围棋入门》和 Night Trains。",
            facts=["叶知秋", "海边的邮局", "围棋入门"],
        ),
    ),
    job(
        "library-author",
        "single query",
        turn(
            "Who wrote Slow Money, and which shelf is it on?",
            read("search_books", keyword="Slow Money"),
            says="Ada Whitlock wrote it. It is on shelf F-56.",
            facts=["Whitlock", either("F-56", "F56")],
        ),
    ),
    job(
        "library-which-book",
        "missing lookup query",
        turn(
            "I'd like to borrow a book.",
            says="Which book would you like?",
            asks=either("which", "what", "title", "name", "keyword", "author", "number", "book id", "book_id"),
        ),
        turn(
            "The Balcony Garden",
            read("search_books", keyword="Balcony Garden"),
            write("borrow_book", book_id="S6852"),
            says="It is yours until June 17.",
        ),
    ),
    job(
        "library-renew",
        "lookup thanks",
        turn(
            "Please renew Night Trains for me.",
            read("list_loans"),
            write("renew_loan", loan_id="L7752"),
            says="It is now due on July 9.",
        ),
        turn("Thanks, that's a relief!", says="You are welcome."),
    ),
]
