//! Arithmetic other than plain multiply-adds.

/// The instructions that a warp of [`Body::Mixed`](crate::Body::Mixed) runs in one pass, which
/// takes the place of [`Mix::TURNS`] turns.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Mix {
    /// How many instructions of a kind can be under way, up to 4. With 0, the mix is not used.
    pub chains: u32,
    /// FP32 multiply-adds, special functions, FP64 multiply-adds, products on the tensor cores
    /// (from compute capability 9.0), and loads that hit in the L1 cache; up to [`Mix::MOST`].
    pub counts: [u32; 5],
    /// The cycles of each [`Mix::GAP_PERIOD`] in which no warp begins a pass.
    pub gap_cycles: u32,
}

impl Mix {
    /// The turns that a pass counts as.
    pub const TURNS: f64 = 16.0;
    /// The cycles from one gap to the next: many times what an SM's warps take to end their passes.
    pub const GAP_PERIOD: u32 = 1 << 16;
    /// The most of each of the `counts`.
    pub const MOST: [u32; 5] = [64, 16, 32, 16, 16];

    fn has_products(&self) -> bool {
        self.counts[3] > 0
    }

    pub(crate) fn fewest_registers(&self) -> u32 {
        if self.has_products() { 32 } else { 0 }
    }

    pub(crate) fn fill_in(&self, ptx: &str) -> String {
        // The driver checks an instruction's need of registers before it drops dead code.
        let is_kept = |line: &&str| self.has_products() || !line.contains("mma.sync");
        let ptx = String::from_iter(ptx.split_inclusive('\n').filter(is_kept));
        let names = ["FMAS", "SPECIALS", "DOUBLES", "PRODUCTS", "CACHED_LOADS"];
        let ptx = ptx.replace("SMSCHED_CHAINS", &self.chains.to_string());
        let ptx = ptx.replace("SMSCHED_GAP_CYCLES", &self.gap_cycles.to_string());
        (names.iter().zip(self.counts)).fold(ptx, |ptx, (name, count)| {
            ptx.replace(&format!("SMSCHED_{name}"), &count.to_string())
        })
    }
}
