//! Tables that are laid out with spaces.

use fastrand::Rng;
use serde_json::json;
use xsieve_formats::Format;

use crate::{assert_refused, convert, convert_as, convert_with, one_of, sample, select, settings};

const DF: &str = "\
Filesystem     1024-blocks      Used Available Capacity Mounted on
/dev/sda1        100000000  52000000  48000000      52% /
tmpfs                65536         0     65536       0% /media/my disk
";

#[test]
fn sinfo_is_not_divided_at_the_commas_of_its_node_lists() {
    for name in ["sinfo.txt", "sinfo-commas.txt"] {
        let xml = convert(sample(name));
        assert_eq!(
            select(&xml, "//row[STATE = 'down*']/NODELIST"),
            ["wn[01,07]"]
        );
        assert_eq!(select(&xml, "//PARTITION"), ["batch*", "batch*", "gpu"]);
    }
}

#[test]
fn df_has_a_name_of_two_words_and_counts_in_blocks() {
    let xml = convert(DF);
    assert_eq!(
        select(&xml, "//*[@name = 'Mounted on']"),
        ["/", "/media/my disk"]
    );
    assert_eq!(select(&xml, "bytes(//Available)"), ["49152000000"]);

    let only_the_root: Vec<&str> = DF.lines().take(2).collect();
    let xml = convert(only_the_root.join("\n"));
    assert_eq!(select(&xml, "//*[@name = 'Mounted on']"), ["/"]);
}

#[test]
fn squeue_has_spaces_in_a_name_and_in_a_reason_and_may_list_nothing() {
    let header = "  JOBID PARTITION     NAME     USER ST       TIME  NODES NODELIST(REASON)\n";
    let rows = [
        "     11     batch a b c d.      ada  R       0:05      1 wn01\n",
        "     12     batch   my job      ada PD       0:00      1 (Nodes are DOWN, or drained)\n",
    ];
    let xml = convert(format!(
        "Wed Mar 04 10:00:00 2026\n{header}{}",
        rows.concat()
    ));
    assert_eq!(select(&xml, "//NAME"), ["a b c d.", "my job"]);
    assert_eq!(
        select(&xml, "//field"),
        ["wn01", "(Nodes are DOWN, or drained)"]
    );

    assert_eq!(convert(header), "<table/>");
}

#[test]
fn systemctl_has_bullets_blank_cells_and_a_legend() {
    let table = "  UNIT          LOAD   ACTIVE     SUB    JOB   DESCRIPTION\n\
        ● nfs.service   loaded failed     failed       Network file system\n  \
        slurm.service loaded activating start  start Slurm node daemon\n";
    let footers = [
        "\nLOAD   = Whether it was loaded.\n2 loaded units listed.\n",
        "\nLegend: LOAD   → Whether it was loaded.\n\n2 loaded units listed.\n",
        "2 loaded units listed.\n",
    ];
    for footer in footers {
        for bullet in ["●", "*"] {
            let xml = convert(table.replace('●', bullet) + footer);
            assert_eq!(select(&xml, "//UNIT"), ["nfs.service", "slurm.service"]);
            assert_eq!(select(&xml, "//JOB"), ["", "start"]);
            assert_eq!(
                select(&xml, "//row[1]/DESCRIPTION"),
                ["Network file system"]
            );
        }
    }
}

#[test]
fn dashes_under_the_header_show_the_columns() {
    let xml = convert(
        "Job ID   Name       Time Use S\n\
         -------- ---------- -------- -\n\
         101.head big run    00:01:02 R\n",
    );
    assert_eq!(select(&xml, "//@name"), ["Job ID", "Time Use"]);
    assert_eq!(
        select(&xml, "//row/*"),
        ["101.head", "big run", "00:01:02", "R"]
    );
}

#[test]
fn a_value_that_is_too_wide_pushes_its_line_aside() {
    let xml = convert(format!(
        "{DF}nfs.example.org:/export/home 900 800 100 89% /home\n"
    ));
    assert_eq!(select(&xml, "//row[3]/Available"), ["100"]);

    let cut_short = format!("{DF}nfs.example.org:/export/home 900\n");
    assert_refused(&convert(cut_short), "line 4");
}

#[test]
fn a_table_that_is_cut_inside_a_line_is_refused() {
    let cut_at = DF.find("65536").unwrap();
    assert_refused(&convert(&DF[..cut_at + 3]), "seems cut short");
}

#[test]
fn where_single_spaces_part_the_cells_their_places_mean_nothing() {
    for (table, cells) in [
        (
            "NODELIST STATE\nwn01 down\nwn02 drain\n",
            "wn01|down|wn02|drain",
        ),
        (
            "NODELIST STATE\ncompute-node-0001 down\n",
            "compute-node-0001|down",
        ),
        (
            "PARTITION AVAIL NODES REASON\ngpu up 4 no power in it\n",
            "gpu|up|4|no power in it",
        ),
        ("NODELIST   STATE REASON\nwn01       up no\n", "wn01|up|no"),
    ] {
        let xml = convert_as(Some(Format::Aligned), table);
        assert_eq!(select(&xml, "//row/*").join("|"), cells);
    }
}

#[test]
fn free_gives_its_first_column_no_name() {
    let free = "        total   used   cache\nMem:     2400    800    1000\nSwap:     100      0\n";
    let xml = convert_as(Some(Format::Aligned), free);
    assert_eq!(
        select(&xml, "//name | //total"),
        ["Mem:", "2400", "Swap:", "100"]
    );
}

#[test]
fn neither_a_message_nor_padded_csv_is_taken_for_one() {
    for message in ["Service Temporarily  Unavailable", "ERROR  NO DATA"] {
        assert_refused(&convert(message), "no format that xsieve knows");
    }
    let csv = "Node Status Report\nhost,  state,  load\nwn01,  down,  5\nwn02,  idle,  1\n";
    assert_eq!(select(&convert(csv), "//state"), ["down", "idle"]);
}

#[test]
fn without_a_header_the_last_column_takes_the_rest() {
    let rows = "● a.service loaded failed The first one\n  b.service loaded active Another\n";
    assert_refused(&convert_as(Some(Format::Aligned), rows), "columns=");

    let xml = convert_with(&settings(json!({"columns": "unit,load,state,text"})), rows);
    assert_eq!(select(&xml, "//unit"), ["a.service", "b.service"]);
    assert_eq!(select(&xml, "//text"), ["The first one", "Another"]);
}

/// A cell of up to three words. The first column is never blank.
fn cell(random: &mut Rng, may_be_blank: bool) -> String {
    let mut words = Vec::new();
    for _ in 0..random.usize(usize::from(!may_be_blank)..4) {
        let letters = (0..random.usize(1..6)).map(|_| one_of("ab1,é<&", random));
        words.push(String::from_iter(letters));
    }
    words.join(" ")
}

#[test]
fn whatever_is_padded_to_either_side_is_read_back() {
    let mut random = Rng::with_seed(18);
    for _ in 0..2000 {
        let names = &["ID", "STATE", "N", "PARTITION", "REASON"][..random.usize(2..6)];
        let mut lines = vec![
            names
                .iter()
                .map(|&name| name.to_owned())
                .collect::<Vec<_>>(),
        ];
        for _ in 0..random.usize(1..5) {
            let cells = (0..names.len()).map(|column| cell(&mut random, column > 0));
            lines.push(cells.collect());
        }

        let mut padded = vec![String::new(); lines.len()];
        for column in 0..names.len() {
            let widths = lines.iter().map(|cells| cells[column].chars().count());
            let width = widths.max().unwrap();
            let is_to_the_right = random.bool();
            for (line, cells) in padded.iter_mut().zip(&lines) {
                let cell = &cells[column];
                if is_to_the_right {
                    line.push_str(&format!("{cell:>width$}  "));
                } else {
                    line.push_str(&format!("{cell:width$}  "));
                }
            }
        }

        let text = padded.join("\n") + "\n";
        let xml = convert_with(&settings(json!({"format": "aligned", "header": 1})), &text);
        assert_eq!(select(&xml, "//row/*"), lines[1..].concat(), "\n{text}");
    }
}
