//! Host ranges, as Slurm and pdsh write them: `r[1-15]n[01-40]`, `wn[01,07-09]`.

const MOST_HOSTS: usize = 10_000;

/// Gives the names in the order of writing. Commas outside brackets part several ranges.
pub fn expand_ranges(text: &str) -> Result<Vec<String>, String> {
    expand_ranges_within(text, usize::MAX)
}

/// The same, unless the names together would be longer than `most_bytes`.
pub(crate) fn expand_ranges_within(
    text: &str,
    mut most_bytes: usize,
) -> Result<Vec<String>, String> {
    let mut all = Vec::new();
    let mut names = vec![String::new()];
    let mut rest = text;
    while let Some(end) = rest.find(['[', ',']) {
        let (plain, from_sign) = rest.split_at(end);
        names = combined(&names, &[plain.trim().into()], most_bytes)?;
        if let Some(after_comma) = from_sign.strip_prefix(',') {
            most_bytes -= length_of(&names);
            all.append(&mut names);
            check_host_count(all.len())?;
            names.push(String::new());
            rest = after_comma;
            continue;
        }

        let Some((inside, after_bracket)) = from_sign[1..].split_once(']') else {
            return Err("a bracket is never closed".into());
        };
        // The brackets of an IPv6 address belong to it.
        let choices = if inside.contains(':') {
            vec![format!("[{inside}]")]
        } else {
            numbers_in(inside)?
        };
        names = combined(&names, &choices, most_bytes)?;
        rest = after_bracket;
    }
    all.extend(combined(&names, &[rest.trim().into()], most_bytes)?);
    check_host_count(all.len())?;
    Ok(all)
}

/// Each number is as wide as the first of its range, which may have zeros in front.
fn numbers_in(list: &str) -> Result<Vec<String>, String> {
    let mut numbers = Vec::new();
    for range in list.split(',').map(str::trim) {
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        let width = first.len();
        let (Ok(first), Ok(last)) = (first.parse::<u32>(), last.parse::<u32>()) else {
            return Err(format!("{range:?} is no number or range of numbers"));
        };
        if first > last || width > 10 {
            return Err(format!(
                "{range:?} is no range from a low number to a higher one"
            ));
        }
        check_host_count(numbers.len() + (last - first) as usize)?;
        numbers.extend((first..=last).map(|number| format!("{number:0width$}")));
    }
    Ok(numbers)
}

fn length_of(names: &[String]) -> usize {
    names.iter().map(String::len).sum()
}

fn combined(starts: &[String], ends: &[String], most_bytes: usize) -> Result<Vec<String>, String> {
    check_host_count(starts.len() * ends.len())?;
    let bytes = length_of(starts) * ends.len() + length_of(ends) * starts.len();
    if bytes > most_bytes {
        return Err("the names together are too long; use a glob".into());
    }
    let mut names = Vec::new();
    for start in starts {
        names.extend(ends.iter().map(|end| format!("{start}{end}")));
    }
    Ok(names)
}

pub fn check_host_count(count: usize) -> Result<(), String> {
    if count > MOST_HOSTS {
        return Err(format!("there are more than {MOST_HOSTS} hosts"));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranges_multiply_and_keep_their_zeros() {
        let names = expand_ranges("r[1-2]n[09-10,12]:9100, head,[::1]:80").unwrap();
        assert_eq!(
            names.join(" "),
            "r1n09:9100 r1n10:9100 r1n12:9100 r2n09:9100 r2n10:9100 r2n12:9100 head [::1]:80"
        );
    }

    #[test]
    fn a_faulty_or_endless_range_is_refused() {
        for (text, cause) in [
            ("n[1-3", "never closed"),
            ("n[a-c]", "no number"),
            ("n[]", "no number"),
            ("n[3-1]", "from a low number"),
            ("n[0-4000000000]", "more than 10000"),
            ("n[1-200][1-200]", "more than 10000"),
        ] {
            assert!(expand_ranges(text).unwrap_err().contains(cause), "{text}");
        }
    }

    #[test]
    fn any_range_gives_each_of_its_names_once() {
        let mut random = fastrand::Rng::with_seed(18);
        for _ in 0..500 {
            let racks = random.u32(1..12);
            let first = random.u32(..120);
            let last = first + random.u32(..15);
            let width = random.usize(1..4);

            let mut expected = Vec::new();
            for rack in 1..=racks {
                expected.extend((first..=last).map(|node| format!("r{rack}n{node:0width$}")));
            }
            let text = format!("r[1-{racks}]n[{first:0width$}-{last:0width$}]");
            assert_eq!(expand_ranges(&text).unwrap(), expected);
        }
    }
}
