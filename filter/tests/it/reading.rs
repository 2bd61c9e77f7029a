//! What the reader accepts, what it refuses, and how it says so.

use xsieve_filter::{Document, Node, Reader};

use crate::{select, string};

fn values(reader: &Reader, input: &[u8]) -> Vec<String> {
    reader
        .documents(input)
        .map(|doc| doc.unwrap().string_value(Node::ROOT).into_owned())
        .collect()
}

#[test]
fn ill_formed_input_is_refused_with_its_place_and_cause() {
    let cases: &[(&[u8], &str)] = &[
        (b"", "line 1, column 1: the input is empty"),
        (b"<a><b></a>", "line 1, column 7: expected </b>, found </a>"),
        (
            b"<a>\r\n <b>",
            "line 2, column 5: the input ends before </b>",
        ),
        (b"<a><b x='1", "the input ends before </a>"),
        (
            b"We trust you...<crm_mon/>",
            "expected XML, found \"We trust you...<crm_mon/",
        ),
        (b"<a/>junk", "column 5: text follows the root element"),
        (
            b"<o>\x1B[0m</o>",
            "column 4: the character U+001B is not allowed",
        ),
        (
            b"<o>&#1;</o>",
            "`&#1;` is a character that XML does not allow",
        ),
        (b"<o>\xEF\xBF\xBE</o>", "U+FFFE"),
        (b"<1a/>", "expected a name"),
        (b"<a:b:c/>", "expected white space"),
        (b"<a x='<'/>", "`<` in an attribute value"),
        (b"<a x='1><b y=\"2\"/></a>", "close the quote"),
        (b"<a x='1'y='2'/>", "column 9: expected white space"),
        (b"<a x=1/>", "expected a value in quotes"),
        (b"<a x/>", "expected `=`"),
        (
            b"<a x='1' x='2'/>",
            "column 10: the attribute `x` is repeated",
        ),
        (
            b"<a xmlns:p='u' xmlns:q='u' p:x='1' q:x='2'/>",
            "`q:x` is repeated",
        ),
        (b"<a>]]></a>", "`]]>` is not allowed"),
        (b"<a>AT&T</a>", "write `&amp;`"),
        (b"<a>&nbsp;</a>", "`&nbsp;` is not defined"),
        (b"<a><?xml version='1.0'?></a>", "must start its document"),
        (b"<?xml encoding='UTF-8'?><a/>", "version"),
        (b"<a><!-- a -- b --></a>", "`--` is not allowed"),
        (b"<p:a/>", "the prefix `p` is not declared"),
        (b"<a xmlns:p=''/>", "empty namespace"),
        (b"</a>", "not open"),
        (
            b"<a>caf\xE9 au lait</a>",
            "column 7: these bytes are not UTF-8",
        ),
        (
            b"<?xml version='1.0' encoding='x-unheard'?><a>\xE9</a>",
            "x-unheard is unknown",
        ),
        (
            b"<!DOCTYPE a [<!ENTITY e '<b>'>]><a>&e;</b></a>",
            "(in the entity e)",
        ),
        (
            b"<!DOCTYPE a [<!ENTITY e '&e;'>]><a>&e;</a>",
            "entities loop",
        ),
        (
            b"<!DOCTYPE a [<!ENTITY e SYSTEM 'other.xml'>]><a>&e;</a>",
            "is external",
        ),
        (b"<a/><b/>", "a second document"),
    ];
    for (input, message) in cases {
        let error = Document::parse(input).unwrap_err().to_string();
        assert!(error.contains(message), "{}: {error}", input.escape_ascii());
    }
}

#[test]
fn every_cut_of_a_document_is_known_as_truncated() {
    let xml = "<?xml version='1.0' encoding='UTF-8'?>\
        <!DOCTYPE r [<!ENTITY e 'é'><!ATTLIST r a CDATA #IMPLIED>]>\
        <!-- c --><r a='1>2'>t&e;é<![CDATA[x]]><!-- c --><?p d?><b/></r>";
    for len in 0..xml.len() {
        let error = Document::parse(&xml.as_bytes()[..len]).unwrap_err();
        assert!(error.is_truncated(), "{len}: {error}");
    }
}

#[test]
fn adjacent_text_is_one_node() {
    assert_eq!(
        select("<i><t>a<![CDATA[b]]>&amp;c</t></i>", "/i/t/text()"),
        ["ab&c"]
    );
}

#[test]
fn line_ends_and_attribute_values_are_normalised() {
    let xml = "<a v='1\r\n2\t3&#10;'>x\r\ny\rz&#13;</a>";
    assert_eq!(string(xml, "concat(/a/@v, /a)"), "1 2 3\nx\ny\nz\r");
}

#[test]
fn the_internal_subset_applies_and_nothing_else_is_opened() {
    for xml in [
        "<!DOCTYPE a [<!-- > -->]><a/>",
        "<!DOCTYPE a SYSTEM \"absent.dtd\"><a/>",
    ] {
        assert_eq!(select(xml, "/a").len(), 1);
    }

    let xml = "<!DOCTYPE a [<!ENTITY % p '<!ENTITY e \"1<b/>2\">'>%p;\
        <!ATTLIST b d CDATA 'x' xmlns CDATA 'urn:b'>\
        <!ATTLIST c i ID #IMPLIED>]><a>0&e;3<c i=' k '>4</c></a>";
    assert_eq!(select(xml, "/a/text()"), ["01", "23"]);
    assert_eq!(
        string(xml, "concat(//b/@d, namespace-uri(//b), id('k'))"),
        "xurn:b4"
    );
}

#[test]
fn the_bytes_decide_the_encoding() {
    let utf16 = |text: &str, bytes: fn(u16) -> [u8; 2]| {
        text.encode_utf16().flat_map(bytes).collect::<Vec<u8>>()
    };
    let inputs = [
        "<?xml version='1.0' encoding='UTF-16'?><a>é</a>".into(),
        "\u{FEFF}<a>é</a>".into(),
        "\n\n<?xml version='1.0'?><a>é</a>".into(),
        b"<?xml version='1.0' encoding='ISO-8859-1'?><a>\xE9</a>".to_vec(),
        utf16(
            "\u{FEFF}<?xml version='1.0' encoding='ISO-8859-1'?><a>é</a>",
            u16::to_le_bytes,
        ),
        utf16("\u{FEFF}<a>é</a>", u16::to_be_bytes),
        utf16("<a>é</a>", u16::to_le_bytes),
    ];
    for input in &inputs {
        assert_eq!(string(input, "/a"), "é", "{}", input.escape_ascii());
    }
}

#[test]
fn documents_follow_one_another_each_in_its_own_encoding() {
    let latin1 = [
        &b"<?xml version='1.0' encoding='ISO-8859-1'?>\n<a>\xE9"[..],
        &b"<b/>".repeat(3000),
        b"</a>\n",
    ]
    .concat();
    let input = [
        b"<a>1</a>\n<b>2</b><!-- c -->",
        &latin1[..],
        "<a>é</a>\u{FEFF}<a>3</a>".as_bytes(),
        &latin1,
    ]
    .concat();
    assert_eq!(
        values(&Reader::new(), &input),
        ["1", "2", "é", "é", "3", "é"]
    );
}

#[test]
fn illegal_characters_can_be_replaced() {
    let reader = Reader::new().replace_illegal_characters(true);
    assert_eq!(
        values(&reader, b"<o>\x1B[0m&#1;</o><o>x</o>"),
        ["\u{FFFD}[0m\u{FFFD}", "x"]
    );

    let mut documents = reader.documents(b"<o>\x1B&#1;</o>");
    let doc = documents.next().unwrap().unwrap();
    assert_eq!(doc.replaced_characters(), 2);
}

#[test]
fn a_default_after_a_parameter_entity_that_was_not_read_is_ignored() {
    let xml = "<!DOCTYPE a [<!ATTLIST a before CDATA '1'><!ENTITY % site SYSTEM 'site.dtd'>%site;\
        <!ATTLIST a after CDATA '2'>]><a/>";
    assert_eq!(select(xml, "/a/@*"), ["1"]);

    let standalone = format!("<?xml version='1.0' standalone='yes'?>{xml}");
    assert_eq!(select(&standalone, "/a/@*"), ["1", "2"]);
}
