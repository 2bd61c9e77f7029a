//! Each format's rule, and files as people really save them.

use std::io::Write;

use xsieve_formats::{Decimal, Format, InputLimits, Origin, ReadOptions};

use crate::{convert, convert_as};

const TABLE: &str = "<table><row><Host>é1</Host><Load>1.5</Load></row>\
    <row><Host>b</Host><Load>1234.25</Load></row></table>";

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut packer = flate2::write::GzEncoder::new(Vec::new(), Default::default());
    packer.write_all(bytes).unwrap();
    packer.finish().unwrap()
}

#[test]
fn each_format_is_known_by_its_first_bytes_and_has_its_rule() {
    for (input, xml) in [
        (
            r#"{"b": [1.50, [true], {"c": null}], "a b": "<\u001b", "e": [],
                "n": 12345678901234567890123}"#,
            "<json><b>1.50</b><b><item>true</item></b><b><c null=\"true\"/></b>\
             <field name=\"a b\">&lt;\u{FFFD}</field><n>12345678901234567890123</n></json>",
        ),
        (
            "{\"a\":1}\n\n{\"a\":2}",
            "<json><a>1</a></json>\n<json><a>2</a></json>",
        ),
        ("[1, 2]", "<json><item>1</item><item>2</item></json>"),
        (
            "a,2x\n\"x,\"\"y\"\"\nz\",\n",
            "<table><row><a>x,\"y\"\nz</a><field name=\"2x\"/></row></table>",
        ),
        (
            "# c\nversion: 1\ndn: cn=a,\n o=b\ncn;lang-de:: w6k=\nphoto:: AAE=\n\n\
             search: 2\nresult: 0 Success\n",
            "<ldif><entry dn=\"cn=a,o=b\"><cn options=\"lang-de\">é</cn>\
             <photo encoding=\"base64\">AAE=</photo></entry></ldif>",
        ),
        (
            "# TYPE t summary\nt_sum{z=\"\\n\",a=\"}\",} 1e3 17\n",
            "<metrics><metric name=\"t_sum\" series=\"t_sum{a=&quot;}&quot;,z=&quot;\\n&quot;}\" \
             type=\"summary\" timestamp=\"17\">\
             <labels><a>}</a><z>\n</z></labels><value>1e3</value></metric></metrics>",
        ),
        (
            r#"ts=1 job.id="a \"b\" c:\d" e="#,
            r#"<log><line><ts>1</ts><job.id>a "b" c:\d</job.id><e/></line></log>"#,
        ),
    ] {
        let utf16: Vec<u8> = format!("\u{FEFF}{input}")
            .encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect();
        let windows = format!("\u{FEFF}{}", input.replace('\n', "\r\n")).into_bytes();
        for saved in [input.into(), utf16, gzip(&windows), windows] {
            assert_eq!(convert(&saved), xml, "{input}");
        }
    }
}

#[test]
fn a_table_from_a_spreadsheet_is_the_clean_one() {
    for saved in [
        "Host,Load\né1,1.5\nb,1234.25",
        "Host;Load\r\né1;1,5\r\nb;1.234,25\r\n",
        "Host\tLoad\ré1\t1,5\rb\t1\u{A0}234,25\r",
        "sep=|\nHost|Load\né1|1.5\nb|1234.25\n",
        "Load report, January\n\nHost;Load\n\né1;1,5\n;\nb;1234,25\n\n",
        "Load report,,\nExported:,2026-01-05,\n,,\nHost,Load,\né1,1.5,\nb,\"1,234.25\",\n",
        "Host, Load \n é1 , \"1.5\"\nHost,Load\nb,1234.25\n",
        "Host,Load\né1,\"1,5\"\nb,\"1234,25\"\n",
    ] {
        assert_eq!(convert(saved), TABLE, "{saved}");
    }
    assert_eq!(
        convert_as(Some(Format::Csv), "Load\n1,5\n2,5"),
        "<table><row><Load>1.5</Load></row><row><Load>2.5</Load></row></table>"
    );
    assert!(
        convert("ip;v;n\n192.168.100.200;1.2.3;0,5")
            .contains("<ip>192.168.100.200</ip><v>1.2.3</v><n>0.5</n>")
    );
}

#[test]
fn an_encoding_with_no_mark_is_read_only_if_it_is_named() {
    let western = b"Host,Load\n\xE91,1.5\nb,1234.25".to_vec();
    let utf16: Vec<u8> = "Host,Load\né1,1.5\nb,1234.25"
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    for (label, saved) in [("windows-1252", western), ("utf-16le", utf16)] {
        assert!(convert(&saved).ends_with("save it as UTF-8, or set encoding"));

        let reading = ReadOptions {
            encoding: Some(label.into()),
            ..ReadOptions::default()
        };
        let converted = reading
            .convert(saved, Origin::default(), InputLimits::default())
            .unwrap();
        assert_eq!(converted.xml, TABLE.as_bytes());
    }

    let all_ascii = b"a\0,\0b\0\n\0x\0,\0y\0";
    assert!(convert(all_ascii).contains("the header holds zero bytes"));
}

#[test]
fn a_doubt_or_a_fault_is_named_and_never_guessed_at() {
    for (format, input, cause) in [
        (
            Format::Csv,
            "a;b\nx;1,234",
            "line 2, read as CSV: 1,234 in b can be 1234 or 1.234; set decimal",
        ),
        (Format::Csv, "a;b\nx;1.234", "can be 1.234 or 1234"),
        (
            Format::Csv,
            "a;b\nx;1,5\ny;2.5",
            "line 2, read as CSV: b has both 2.5 and 1,5",
        ),
        (
            Format::Csv,
            "a,b;c\nx,y;z",
            "both ';' and ',' divide every row alike",
        ),
        (Format::Csv, "x,1\ny,2", "looks like data"),
        (
            Format::Csv,
            "a,b,c\nx,1,2\ny,1,2\n\nz,3",
            "line 5, read as CSV: \"z,3\" has 2 cells",
        ),
        (Format::Csv, "a,b\nx,1\ny,1\nz,1,5", "needs quotes"),
        (
            Format::Csv,
            "a,b\nx,\"1\ny,2\n",
            "line 2, read as CSV: a quote in this row is never closed",
        ),
        (
            Format::Json,
            "{\"a\":\n [1, 2",
            "line 2, column 6, read as JSON: the input ends",
        ),
        (Format::Json, "{\"a\": \"\\ud800\"}", "line 1, column 7"),
        (Format::Json, &"[".repeat(100_000), "the input ends"),
        (
            Format::Json,
            &("[".repeat(300) + &"]".repeat(300)),
            "nested more than 250",
        ),
        (
            Format::Json,
            &format!("{{\"{}\": [{}1]}}", "k".repeat(9999), "1,".repeat(9999)),
            "as XML, the data is larger",
        ),
        (Format::Json, " \n", "the input is empty"),
        (
            Format::Ldif,
            "dn: a\nb:< file:///absent",
            "nothing is ever loaded",
        ),
        (
            Format::Ldif,
            "dn: a\n\nresult: 4 Size limit exceeded",
            "entries may be missing",
        ),
        (
            Format::Prometheus,
            "a_b 1\na_b{x=\"",
            "line 2, read as Prometheus text",
        ),
        (
            Format::Netlogger,
            "a=1 b=two words",
            "\"words\" is not key=value",
        ),
    ] {
        let said = convert_as(Some(format), input);
        assert!(
            said.starts_with("refused: ") && said.contains(cause),
            "{cause}: {said}"
        );
    }
    let packed = gzip(&[b' '; 2 << 20]);
    assert!(
        convert(&packed).contains("unpacked, the data is larger")
            && convert(&packed[..99]).contains("cut short")
    );
    assert!(convert(b"a,b\n\xC3\xA9,x\n\xE9,y").contains("line 3 is not UTF-8"));
    let reading = ReadOptions {
        decimal: Some(Decimal::Comma),
        header: Some(1),
        ..ReadOptions::default()
    };
    let told = reading
        .convert(
            "a;2025\nx;1,234".into(),
            Origin::default(),
            InputLimits::default(),
        )
        .unwrap();
    assert!(
        String::from_utf8(told.xml)
            .unwrap()
            .contains("<field name=\"2025\">1.234</field>")
    );
}

#[test]
fn only_an_input_that_ends_early_is_incomplete() {
    let reading = ReadOptions {
        format: Some(Format::Jsonl),
        ..ReadOptions::default()
    };
    let is_incomplete = |input: &str| {
        let converted = reading.convert(input.into(), Origin::default(), InputLimits::default());
        converted.err().unwrap().is_incomplete()
    };
    assert!(is_incomplete("\n"));
    assert!(is_incomplete("{\"a\": [1,\n"));
    assert!(!is_incomplete("{\"a\": the input ends}\n"));
}

#[test]
fn xml_and_whatever_has_a_tag_go_to_the_xml_reader() {
    let as_json = Origin::new(Some("application/json; charset=utf-8"), "a.csv");
    assert_eq!(
        ReadOptions::default().format_of(b"1", as_json).unwrap(),
        Format::Json
    );
    assert_eq!(
        ReadOptions::default()
            .format_of(b"\n<a/>", as_json)
            .unwrap(),
        Format::Xml
    );
    for text in [
        "We trust you, really…<crm_mon/>",
        "Warning: a, b\n<a x='1,2'/>",
        "",
    ] {
        assert_eq!(convert(text), text.trim_end());
    }
}
