//! Random documents and expressions over a vocabulary small enough that they often match.

use fastrand::Rng;

const NAMES: [&str; 4] = ["a", "b", "c", "a-longer-name"];
const VALUES: [&str; 12] = [
    "1", "2", "3", "1", "2.0", " 2 ", "-0", "x", "xy", "yxy", "N/A", "",
];
const AXES: [&str; 11] = [
    "descendant",
    "descendant-or-self",
    "parent",
    "ancestor",
    "ancestor-or-self",
    "following-sibling",
    "preceding-sibling",
    "following",
    "preceding",
    "self",
    "child",
];
/// An absolute path ends in one of these. Most end at an element.
const PATH_ENDS: [&str; 13] = [
    "",
    "",
    "",
    "",
    "",
    "",
    "/@v",
    "/text()",
    "//@k",
    "/..",
    "/../@k",
    "/@v[. > 1]",
    "/node()",
];
const POSITIONS: [&str; 7] = [
    "1",
    "2",
    "last()",
    "position() > 1",
    "position() < last() and @k",
    "1.5",
    "count(../a)",
];
const NEARBY_PATHS: [&str; 6] = [
    "../@k",
    "../*/@v",
    "../../a/@k",
    "ancestor::a/@k",
    "ancestor::*/b/@v",
    ".//@v",
];
const DISTANT_PATHS: [&str; 5] = [
    "/*/@k",
    "/*/*/@v",
    "//b/@v",
    "(@k | @v)",
    "ancestor::*[b/@k = 1]/@v",
];
const COMPUTED_CONSTANTS: [&str; 8] = [
    "0 div 0",
    "1 div 0",
    "-1 div 0",
    "-1",
    "0",
    "1 + 1",
    "true()",
    "concat('x', 'y')",
];
const PATH_FUNCTIONS: [&str; 7] = [
    "count",
    "sum",
    "string",
    "number",
    "string-length",
    "name",
    "local-name",
];

pub struct Generator {
    pub random: Rng,
    /// The generator keeps to what libxml2 has, and has right.
    portable: bool,
    serial: u32,
}

impl Generator {
    pub fn new(seed: u64) -> Self {
        Self {
            random: Rng::with_seed(seed),
            portable: false,
            serial: 0,
        }
    }

    pub fn portable(seed: u64) -> Self {
        Self {
            portable: true,
            ..Self::new(seed)
        }
    }

    fn pick(&mut self, choices: &[&'static str]) -> &'static str {
        choices[self.random.usize(..choices.len())]
    }

    fn chance(&mut self, percent: u8) -> bool {
        self.random.u8(..100) < percent
    }

    /// Documents are recursive, and now and then large enough for the caches of large ancestors to
    /// come into play.
    pub fn document(&mut self) -> String {
        self.serial = 0;
        let depth = if self.chance(25) { 5 } else { 3 };
        self.element(depth, " xmlns:p='urn:p'")
    }

    fn element(&mut self, depth: u32, declarations: &str) -> String {
        let prefix = if self.chance(10) { "p:" } else { "" };
        let name = format!("{prefix}{}", self.pick(&NAMES));
        self.serial += 1;
        let mut xml = format!("<{name}{declarations} n='{}'", self.serial * self.serial);
        for (attribute, percent) in [("k", 70), ("v", 70), ("p:v", 10)] {
            if self.chance(percent) {
                xml += &format!(" {attribute}='{}'", self.pick(&VALUES));
            }
        }
        xml.push('>');

        let children = if depth == 0 { 1 } else { self.random.u8(1..6) };
        for _ in 0..children {
            match self.random.u8(..20) {
                0 => xml += "<!--1-->",
                1 => xml += "<?t x?>",
                2..=15 if depth > 0 => xml += &self.element(depth - 1, ""),
                _ => xml += self.pick(&VALUES),
            }
        }
        xml + "</" + &name + ">"
    }

    pub fn expression(&mut self) -> String {
        match self.random.u8(..20) {
            0 => format!("{} | {}", self.absolute(2), self.absolute(1)),
            1 => format!(
                "{} {} {}",
                self.absolute(1),
                self.comparison(),
                self.constant()
            ),
            2 => format!(
                "count({}) {} {}",
                self.absolute(2),
                self.comparison(),
                self.random.u8(..3)
            ),
            3 => format!(
                "{} {} {}",
                self.absolute(1),
                self.pick(&["and", "or"]),
                self.absolute(2)
            ),
            4 => format!(
                "({})[{}]{}",
                self.absolute(1),
                self.position(),
                self.pick(&["", "/a", "/@v", "/.."])
            ),
            5 => format!("contains({}, '{}')", self.absolute(1), self.pick(&VALUES)),
            6 => format!(
                "not({} {} {})",
                self.absolute(0),
                self.comparison(),
                self.constant()
            ),
            _ => self.absolute(3),
        }
    }

    fn absolute(&mut self, depth: u32) -> String {
        let mut path = String::new();
        for _ in 0..self.random.u8(1..4) {
            let descendant_percent = if path.is_empty() { 70 } else { 30 };
            path += if self.chance(descendant_percent) {
                "//"
            } else {
                "/"
            };
            path += &self.step(depth);
        }
        path + self.pick(&PATH_ENDS)
    }

    fn step(&mut self, depth: u32) -> String {
        let mut step = if self.chance(12) {
            format!("{}::", self.pick(&AXES))
        } else {
            String::new()
        };
        step += match self.random.u8(..20) {
            0..=6 => "*",
            7 => self.pick(&["p:a", "p:*", "node()"]),
            _ => self.pick(&NAMES),
        };
        while depth > 0 && self.chance(35) {
            let predicate = if self.chance(10) {
                self.position()
            } else {
                self.condition(depth - 1)
            };
            step += &format!("[{predicate}]");
        }
        step
    }

    fn position(&mut self) -> String {
        self.pick(&POSITIONS).into()
    }

    fn relative(&mut self, depth: u32) -> String {
        match self.random.u8(..20) {
            0..=6 => self.pick(&["@k", "@v", "@k", "@v", "@*", "@p:v"]).into(),
            7 => self.pick(&[".", "text()", "..", "comment()"]).into(),
            8 => self.pick(&NEARBY_PATHS).into(),
            9 => self.pick(&DISTANT_PATHS).into(),
            10..=12 => format!(
                "{}[@k = {}]/{}",
                self.step(0),
                self.constant(),
                self.pick(&["@v", "a", "*/@v", "..", "*[@k = 1]/@v"])
            ),
            13 => format!("{}{}", self.pick(&["../", ".//", "*/"]), self.step(depth)),
            _ => self.step(depth) + self.pick(&["", "/@v", "/@k"]),
        }
    }

    fn comparison(&mut self) -> &'static str {
        self.pick(&["=", "=", "=", "!=", "<", "<=", ">", ">="])
    }

    fn constant(&mut self) -> String {
        match self.random.u8(..10) {
            0..=3 => format!("'{}'", self.pick(&VALUES)),
            4 => self.pick(&COMPUTED_CONSTANTS).into(),
            _ => self.random.u8(1..4).to_string(),
        }
    }

    fn value(&mut self, depth: u32) -> String {
        let path = self.relative(depth);
        match self.random.u8(..30) {
            0 => format!("{}({path})", self.pick(&PATH_FUNCTIONS)),
            1 => format!(
                "{}({path})",
                self.pick(&["normalize-space", "round", "floor", "ceiling", "boolean"])
            ),
            2 => format!(
                "({path}) {} {}",
                self.pick(&["+", "-", "*", "div", "mod"]),
                self.pick(&["2", "@v", "../@k"])
            ),
            3 => format!(
                "{}({path}, 'x')",
                self.pick(&["substring-before", "substring-after", "concat"])
            ),
            4 => format!(
                "substring({path}, {})",
                self.pick(&["2", "0, 2", "1.5, 1", "0 div 0", "-1, 1 div 0"])
            ),
            5 => format!("translate({path}, 'x2x', '1')"),
            _ => path,
        }
    }

    fn condition(&mut self, depth: u32) -> String {
        match self.random.u8(..20) {
            0 | 1 if depth > 0 => format!(
                "{} or {}",
                self.condition(depth - 1),
                self.condition(depth - 1)
            ),
            2 | 3 if depth > 0 => format!(
                "({}) and ({})",
                self.condition(depth - 1),
                self.condition(depth - 1)
            ),
            4 | 5 => format!("not({})", self.condition(depth.saturating_sub(1))),
            6 | 7 => self.relative(depth),
            8 | 9 => {
                let functions = ["contains", "starts-with", "ends-with", "matches"];
                let usable = if self.portable { 2 } else { functions.len() };
                let function = self.pick(&functions[..usable]);
                format!(
                    "{function}({}, '{}')",
                    self.relative(depth),
                    self.pick(&VALUES)
                )
            }
            10 => format!(
                "{} {} {}",
                self.value(depth),
                self.comparison(),
                self.value(depth)
            ),
            11 => format!(
                "{} {} {}",
                self.constant(),
                self.comparison(),
                self.value(depth)
            ),
            12 | 13 => self.two_values(depth),
            _ => format!(
                "{} {} {}",
                self.value(depth),
                self.comparison(),
                self.constant()
            ),
        }
    }

    /// Compares two values, with a constant in the arithmetic on one of them.
    fn two_values(&mut self, depth: u32) -> String {
        let mut operands = [format!("({})", self.relative(depth)), self.constant()];
        self.random.shuffle(&mut operands);
        let operator = self.pick(&[" + ", " - ", " * ", " div "]);

        let mut sides = [self.value(depth), operands.join(operator)];
        self.random.shuffle(&mut sides);
        sides.join(self.pick(&[" < ", " <= ", " > ", " >= ", " = "]))
    }
}
