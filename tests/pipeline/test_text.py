import codecs

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from redline.text import DEFAULT_ENCODINGS, decode

CHINESE = [
    "name=张三\ncity=北京\n",
    "// JWT工具类\nclass A {}\n",
    "# 订单\n",
    "a=价格",
    "// charset=latin-1 订单\n",
]
MARKS = {
    "utf_8": codecs.BOM_UTF8,
    "utf_16_le": codecs.BOM_UTF16_LE,
    "utf_16_be": codecs.BOM_UTF16_BE,
    "utf_32_le": codecs.BOM_UTF32_LE,
    "gb18030": "\ufeff".encode("gb18030"),
}


@pytest.mark.parametrize("encoding", ["utf_8", "gbk", "gb18030"])
@pytest.mark.parametrize("text", [*CHINESE, '<?xml version="1.0" encoding="ISO-8859-1"?><a>订单</a>'])
def test_short_chinese_files(text, encoding):
    assert decode(text.encode(encoding)).text == text


@settings(derandomize=True, database=None)
@given(st.text(st.characters(codec="utf_8", exclude_characters="\r\ufeff")))
def test_valid_utf8_is_utf8_whatever_the_setting(text):
    for encodings in (DEFAULT_ENCODINGS, ["cp1252", "utf_8"], ["gbk"]):
        document = decode(text.encode(), encodings)
        assert (document.text, document.encoding) == (text, "utf_8")


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(("encoding", "mark"), [*MARKS.items(), ("utf_8", b""), ("gb18030", b"")])
def test_text_is_saved_the_way_it_was_read(encoding, mark, newline):
    text = "// 订单\nint total;\n"
    data = mark + text.replace("\n", newline).encode(encoding)
    document = decode(data)
    assert (document.text, document.encoding, document.encode(text)) == (text, encoding, data)


@pytest.mark.parametrize("data", [b"", codecs.BOM_UTF8])
def test_an_empty_file_is_text_and_causes_no_warning(data, caplog):
    assert (decode(data).text, caplog.text) == ("", "")


@pytest.mark.parametrize(
    ("text", "encoding"),
    [("// 訂單狀態", "big5"), ("// 注文の状態", "Shift-JIS"), ("Größe", "cp1252"), ("Größe", "ISO-8859-1")],
)
def test_the_first_encoding_of_the_setting_that_fits_is_used(text, encoding):
    assert decode(text.encode(encoding), ["utf_8", "utf_16", encoding, "gb18030"]).text == text


@pytest.mark.parametrize(
    ("data", "encodings"),
    [
        ("// 订单".encode("gbk"), ["utf_8"]),
        ('<?xml version="1.0" encoding="GBK"?><a>订单</a>'.encode("gbk"), ["utf_8"]),
        (codecs.BOM_UTF8 + "// 订单".encode("gbk"), DEFAULT_ENCODINGS),
        ("// 订单".encode("utf_16")[:-1], DEFAULT_ENCODINGS),
        (b"\x81 \xff\x8d", DEFAULT_ENCODINGS),
    ],
)
def test_nothing_is_guessed_or_replaced(data, encodings):
    assert decode(data, encodings) is None
