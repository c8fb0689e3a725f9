//! What the agent says that its work uses up. A figure that cannot be read is left out.

use interlog_core::model::{Json, Quantity, Usage};
use serde::Deserialize;

/// The `cost` of a `usage_update`: that of the whole session so far.
#[derive(Deserialize)]
pub(super) struct Cost {
    amount: Quantity,
    currency: String,
}

/// What one session has used up since its last turn ended.
#[derive(Default)]
pub(super) struct Meter {
    pub unrecorded: Usage,
    /// The latest cost in each currency.
    totals: Usage,
}

impl Meter {
    /// Takes the tokens in the reply to a prompt.
    pub fn add_tokens(&mut self, reply: &Json) {
        let Ok(reply) = reply.node() else { return };
        let count =
            |name: &str| Json::from(reply.get("usage")?.get(name)?).read::<u64>().ok().filter(|&it| it > 0);
        let [input, output, read, written, thought, total] = [
            "inputTokens",
            "outputTokens",
            "cachedReadTokens",
            "cachedWriteTokens",
            "thoughtTokens",
            "totalTokens",
        ]
        .map(count);
        let sum = |counts: &[Option<u64>]| counts.iter().flatten().copied().reduce(u64::saturating_add);
        // Elsewhere the input includes the cached tokens. The total tells whether this agent's does.
        let is_apart = total >= sum(&[input, output, read, written]);
        let counts = [
            ("input_tokens", if is_apart { sum(&[input, read, written]) } else { input }),
            ("output_tokens", output),
            ("cache_read_tokens", read),
            ("cache_write_tokens", written),
            ("reasoning_tokens", thought),
        ];
        self.unrecorded
            .extend(counts.into_iter().filter_map(|(name, count)| Some((name.into(), count?.into()))));
    }

    /// Takes what has been added to the cost. In a session that is not new, the first figure may include earlier
    /// turns, so it is only the start from which to count.
    pub fn add_cost(&mut self, Cost { amount, currency }: Cost, is_new: bool) {
        let name = format!("cost_{}", currency.to_lowercase());
        let Some(before) = self.totals.insert(name.clone(), amount).or(is_new.then(Quantity::default)) else {
            return;
        };
        // A total that has fallen has begun again.
        let added = amount.checked_sub(before).unwrap_or(amount);
        if added > Quantity::default() {
            *self.unrecorded.entry(name).or_default() += added;
        }
    }
}
