"""XML as people and programs write it."""

import json
from xml.etree import ElementTree

import pytest
from conftest import exactly

COLUMNS = {"id": [1, 2], "s": ["é & <b>", None]}
ELEMENTS = "<a><b><id>1</id><s>é &amp; &lt;b></s></b>\n<b><id>2</id></b></a>"
XSI = 'xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"'


def read(place, content, *options):
    return place.read_file("in.xml", content, *options)


def refusal(place, content, *options):
    return place.refuse_file("in.xml", content, *options)


@pytest.mark.parametrize(
    "content",
    [
        ELEMENTS,
        ELEMENTS.encode("utf-16"),
        ('\n <?xml version="1.0" encoding="windows-1252"?>' + ELEMENTS).encode("cp1252"),
        '<?xml version="1.0" encoding="UTF-16"?><!-- c --><all><part>' + ELEMENTS + "</part></all>",
        '<a><b id="1" s="é &amp; &lt;b>"/><b id="2"/></a>',
        '<x:a xmlns:x="u"><x:b x:id="1"><x:s>é <![CDATA[& <b>]]></x:s></x:b><x:b id="2"/></x:a>',
        '<!DOCTYPE a [<!ENTITY e "é">]>' + ELEMENTS.replace("é", "&e;"),
        f"""<t {XSI}><row>\n<field name="id"> 1 </field><field name="s">é &amp; &lt;b></field></row>
            <row><col name="id">2</col><col name="s" xsi:nil="true"/></row></t>""",
    ],
)
def test_layouts(place, content):
    columns, notes = read(place, content)
    assert exactly(columns) == exactly(COLUMNS) and "note" not in notes


@pytest.mark.parametrize(
    "content, columns",
    [
        ("<a><b><id>1</id><s/></b></a>", {"id": [1], "s": [""]}),
        ('<table><row><col name="id">1</col></row></table>', {"id": [1]}),
        ('<table><row><col name="id">1</col><col name="z">007</col></row></table>', {"id": [1], "z": ["007"]}),
        ("<ids><id>1</id><id>2</id></ids>", {"id": [1, 2]}),
        ('<a><p unit="kg">1.5</p><p unit="g">2</p></a>', {"p": [1.5, 2.0], "unit": ["kg", "g"]}),
    ],
)
def test_few_records_or_values(place, content, columns):
    assert exactly(read(place, content)[0]) == exactly(columns)


def test_nested_values(place):
    content = "<a>" + '<b><to zip="007"><city>X</city></to><tag>p</tag><tag>q</tag></b>' * 2 + "</a>"
    assert read(place, content)[0] == {"to": [{"zip": "007", "city": "X"}] * 2, "tag": [["p", "q"]] * 2}
    assert list(read(place, content, "--flatten")[0]) == ["to.zip", "to.city", "tag"]


def test_what_is_outside_the_records_is_never_dropped_in_silence(place):
    assert "left out" in read(place, "<a>" + "<b><n>1</n></b>" * 60_000 + "<total>9</total></a>")[1]
    both = '<a><b n="1"/><b n="2"/><c n="3"/><c n="4"/></a>'
    assert "--record-path a/b" in refusal(place, both)
    assert read(place, both, "--record-path", "c")[0] == {"n": [3, 4]}
    assert "no elements" in refusal(place, both, "--record-path", "d")


@pytest.mark.parametrize(
    "content, message",
    [
        ("", "is empty"),
        ("<a/>", "no records"),
        (ELEMENTS[:-4], "cut off"),
        (ELEMENTS.replace("<id>2</id>", "<id>2</x>"), "line 2"),
        (ELEMENTS.replace("&amp;", "&"), "bare &"),
        (ELEMENTS.encode("latin-1"), "--encoding"),
        ("<a>" * 70 + "</a>" * 70, "limit of 64"),
        ('<!DOCTYPE a [<!ENTITY e SYSTEM "secret.txt">]>' + ELEMENTS.replace("é", "&e;"), "never read"),
        ('<!DOCTYPE a SYSTEM "other.dtd">' + ELEMENTS.replace("é", "&e;"), "never read"),
        (
            '<!DOCTYPE a [<!ENTITY e0 "ha">'
            + "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(12))
            + "]><a>&e12;</a>",
            "amplification",
        ),
    ],
)
def test_bad_files(place, content, message):
    place.write("secret.txt", "secret")
    assert message in refusal(place, content)


def test_rejects(place):
    content = "<a>\n<b><n>1</n></b>\n<b><n>x</n></b>\n</a>"
    read(place, content, "--type", "n=int64", "--max-rejects", "1", "--rejects", "bad.jsonl")
    bad = json.loads((place / "bad.jsonl").read_text())
    assert (bad["line"], bad["text"]) == (3, '{"n":"x"}')


def test_output(place):
    names = ["--xml-root", "orders", "--xml-row", "order"]
    place.publish("id,s\n1,<a>\n", "out.xml", *names)
    place.publish("id,s\n2,b\n", "out.xml", "--mode", "append")
    root = ElementTree.parse(place / "out.xml").getroot()
    assert (root.tag, [order.findtext("s") for order in root.iter("order")]) == ("orders", ["<a>", "b"])
    assert "--names snake" in place.refusal("a b\n1\n", "other.xml", *names)
    assert "line 3" in place.refusal("n,s\n1,a\n2,\x01\n", "other.xml")
    assert "--mode replace" in place.refusal("id,s\n3,c\n", place.write("theirs.xml", ELEMENTS), "--mode", "append")
