/// One benchmark. `benches/go/report/plan.go` works it out, and says what each field means.
#[derive(Clone, Copy)]
pub struct Plan {
    pub subject: &'static str,
    pub op: &'static str,
    pub algorithm: &'static str,
    pub limit: u64,
    pub period: u64,
    pub burst: u64,
    pub queue: u64,
    pub cost: u64,
    pub max_wait: u64,
    pub start: u64,
    pub step: u64,
    pub admits: bool,
    pub threads: u64,
    pub tail: bool,
    pub key_type: &'static str,
    pub key_len: u64,
    pub keys: u64,
    pub capacity: u64,
    pub rules: bool,
    pub filled: u64,
    pub fill_cost: u64,
    pub in_turn: bool,
}

impl Plan {
    pub fn from_environment() -> Self {
        let text = |name: &str| -> &'static str {
            std::env::var(name).unwrap_or_else(|_| panic!("{name} is not set: run scripts/bench")).leak()
        };
        let number = |name: &str| text(name).parse::<u64>().unwrap_or_else(|_| panic!("{name} is not a number"));
        Self {
            subject: text("SUBJECT"),
            op: text("OP"),
            algorithm: text("ALGORITHM"),
            limit: number("LIMIT"),
            period: number("PERIOD"),
            burst: number("BURST"),
            queue: number("QUEUE"),
            cost: number("COST"),
            max_wait: number("MAX_WAIT"),
            start: number("START"),
            step: number("STEP"),
            admits: number("ADMITS") != 0,
            threads: number("THREADS"),
            tail: number("TAIL") != 0,
            key_type: text("KEY_TYPE"),
            key_len: number("KEY_LEN"),
            keys: number("KEYS"),
            capacity: number("CAPACITY"),
            rules: number("RULES") != 0,
            filled: number("FILLED"),
            fill_cost: number("FILL_COST"),
            in_turn: number("IN_TURN") != 0,
        }
    }

    /// The two quotas that a setter goes between.
    pub fn changes(&self) -> [Self; 2] {
        [*self, Self { limit: self.limit - 1, ..*self }]
    }
}
