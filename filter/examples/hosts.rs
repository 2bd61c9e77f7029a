//! Which subscriptions does each host of a cluster match?
//!
//! Run it with `cargo run -p xsieve-filter --example hosts`.

use xsieve_filter::{Document, Filter, Node, Records, Scratch, XPath};

const CLUSTER: &str = r#"<cluster name="batch">
  <host name="wn01"><metric name="load" value="0.4"/><temp>41 C</temp></host>
  <host name="wn02"><metric name="load" value="9.7"/><temp>88 C</temp></host>
</cluster>"#;

const SUBSCRIPTIONS: [&str; 3] = [
    "//host[metric[@name = 'load']/@value > 8]",
    "//host[leading-number(temp) > 85]",
    "count(//host) < 3",
];

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut filter = Filter::new();
    for subscription in SUBSCRIPTIONS {
        filter.add(subscription)?;
    }

    let doc = Document::parse(CLUSTER)?;
    let hosts = XPath::new("/cluster/host")?.on(&doc).select(Node::ROOT)?;
    let records = Records::new(&doc, &hosts);

    let name = XPath::new("@name")?;
    let mut names = Vec::new();
    for host in records.nodes() {
        names.push(name.on(&doc).string(host)?);
    }

    let mut scratch = Scratch::new();
    let mut matches = filter.matches(&doc, &mut scratch);
    matches.by_record(&records, |record, matched| {
        let subject = match record {
            Some(number) => &names[number],
            None => "the cluster",
        };
        for id in matched {
            println!("{subject}: {}", SUBSCRIPTIONS[id.index()]);
        }
    });
    Ok(())
}
