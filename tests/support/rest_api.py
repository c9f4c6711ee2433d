"""A real FastAPI application, and a server that records requests exactly as they came."""

import json
import socket
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Annotated, Literal, NamedTuple

KEY = "shop-key-4f9a1c77"


def shop():
    from fastapi import Cookie, Depends, FastAPI, Form, Header, HTTPException, Query, UploadFile
    from fastapi.security import APIKeyHeader
    from pydantic import BaseModel, Field

    def check(key: Annotated[str, Depends(APIKeyHeader(name="X-Shop"))]):
        if key != KEY:
            raise HTTPException(401, f"{key} is no key")

    class Item(BaseModel):
        name: str = Field(description="商品名称")
        price: float = Field(gt=0)
        id: int | None = None

    class Category(BaseModel):
        name: str
        children: list["Category"] = []

    app = FastAPI(dependencies=[Depends(check)])
    app.state.items = items = {"茶": {"name": "茶", "price": 12.5}}

    @app.get("/items/", operation_id="list_items", tags=["items"])
    def list_items(
        tag: Annotated[list[str] | None, Query(description="Only with these tags.")] = None,
        order: Literal["name", "price"] = "name",
        in_stock: bool = False,
        x_region: Annotated[str | None, Header()] = None,
        basket: Annotated[str | None, Cookie()] = None,
    ):
        """List the items."""
        return {"tag": tag, "order": order, "in_stock": in_stock, "region": x_region, "basket": basket}

    @app.get("/items/{id}", operation_id="get_item", tags=["items"])
    def get_item(id: str):
        if id not in items:
            raise HTTPException(404, f"没有 {id}")
        return items[id]

    @app.put("/items/{id}", operation_id="put_item", tags=["items"])
    def put_item(id: str, item: Item):
        items[id] = item.model_dump(exclude_unset=True)
        return items[id]

    @app.delete("/items/{id}", operation_id="delete_item", status_code=204, tags=["items"])
    def delete_item(id: str):
        del items[id]

    @app.get("/items/{id}/supplier", operation_id="get_supplier", tags=["admin"])
    def get_supplier(id: str):
        return "confidential"

    @app.post("/categories", operation_id="count_categories")
    def count_categories(category: Category | None = None):
        def count(each):
            return 1 + sum(map(count, each.children))

        return count(category) if category else 0

    @app.post("/sum", operation_id="add_up")
    def add_up(numbers: list[int]):
        return sum(numbers)

    @app.post("/reviews", operation_id="review")
    def review(text: Annotated[str, Form()], stars: Annotated[list[int], Form()]):
        return [text, stars]

    @app.post("/manuals", operation_id="upload")
    def upload(file: UploadFile, title: Annotated[str, Form()]):
        return [title, file.file.read().decode()]

    return app


@contextmanager
def serving(app):
    import uvicorn

    with socket.create_server(("127.0.0.1", 0)) as listener:
        server = uvicorn.Server(uvicorn.Config(app, log_config=None, lifespan="off", ws="none", loop="asyncio"))
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        server.should_exit = server.force_exit = True
        thread.join()


class Seen(NamedTuple):
    method: str
    target: str
    headers: dict
    body: bytes


class Recorder(ThreadingHTTPServer):
    """Gives `replies` in order, each `(status, headers, body)` or None to hang up, and then `{}`."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.seen, self.replies = [], []
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def answer(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        headers = {name.lower(): value for name, value in self.headers.items()}
        self.server.seen.append(Seen(self.command, self.path, headers, body))
        if reply := self.server.replies.pop(0) if self.server.replies else (200, {}, {}):
            status, headers, body = reply
            self.send_response(status)
            for name, value in {"Content-Type": "application/json", **headers}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body if isinstance(body, bytes) else json.dumps(body).encode())

    do_GET = do_POST = answer

    def log_message(self, *arguments):
        pass
