"""For the knowledge base's tests: small PDF files, and an embeddings endpoint with DashScope's limits."""

import io
import zlib

import pypdf
from pypdf.generic import ArrayObject, DictionaryObject, NameObject, NumberObject, StreamObject

from tests.support.chat_server import ChatServer, Raw, refusal

MEANINGS = [("battery", "power", "电池"), ("filter", "dust", "滤网"), ("water", "wet", "水箱")]


class EmbeddingServer(ChatServer):
    """Texts are near when they share one of MEANINGS. `fault` may answer a request in the server's place."""

    def __init__(self):
        super().__init__()
        self.embedded = []
        self.fault = lambda texts: None

    def respond(self, request):
        texts = request.body["input"]
        if request.path != "/v1/embeddings" or request.body["encoding_format"] != "float":
            return refusal(404, "Unknown path")
        if len(texts) > 10:
            return refusal(400, "batch size is invalid, it should not be larger than 10")
        if fault := self.fault(texts):
            return fault
        self.embedded += texts
        items = [{"index": index, "embedding": _vector(text)} for index, text in enumerate(texts)]
        return Raw({"data": items[::-1]})  # Only `index` gives the order.


def _vector(text):
    noise = zlib.crc32(text.encode()) / 2**35
    return [*(float(any(word in text for word in words)) for words in MEANINGS), 0.1 + noise]


def pdf(*pages):
    """A page is a line of text, or None for a picture, as a scanner makes."""
    writer, file = pypdf.PdfWriter(), io.BytesIO()
    glyphs = _dictionary(Type="/Font", Subtype="/CIDFontType0", BaseFont="/STSong-Light")
    font = _dictionary(Type="/Font", Subtype="/Type0", Encoding="/UniGB-UTF16-H", DescendantFonts=ArrayObject([glyphs]))
    for text in pages:
        page, content = writer.add_blank_page(300, 300), StreamObject()
        if text is None:
            picture = StreamObject()
            picture.set_data(b"\x00")
            picture.update(_dictionary(Subtype="/Image", Width=NumberObject(1), Height=NumberObject(1)))
            page.update(_dictionary(Resources=_dictionary(XObject=_dictionary(Scan=writer._add_object(picture)))))
            content.set_data(b"/Scan Do")
        else:
            page.update(_dictionary(Resources=_dictionary(Font=_dictionary(F1=font))))
            content.set_data(f"BT /F1 12 Tf 20 200 Td <{text.encode('utf-16-be').hex()}> Tj ET".encode())
        page.update(_dictionary(Contents=writer._add_object(content)))
    writer.write(file)
    return file.getvalue()


def _dictionary(**entries):
    return DictionaryObject(
        {
            NameObject(f"/{key}"): NameObject(value) if isinstance(value, str) else value
            for key, value in entries.items()
        }
    )
