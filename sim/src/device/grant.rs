//! What the driver grants of the priorities and partitions that a program asks for.

use crate::wording::quoted;
use crate::{Device, Error, Partition, PartitionSize, Partitioning, Priority};

impl Device {
    /// The level that a stream gets: the driver clamps what lies outside the device's range.
    pub fn priority(&self, asked: Priority) -> i32 {
        match asked {
            Priority::Level(level) => level.max(self.gpu.top_priority).min(0),
            Priority::High => self.gpu.top_priority,
        }
    }

    /// The SMs that each of these partitions gets from one split, rounded up as the driver would.
    ///
    /// # Errors
    /// The device has no green contexts, or too few SMs. The error names the sizes that it has.
    pub fn grant(&self, partitions: &[Partition]) -> Result<Vec<u32>, Error> {
        let mut left = self.gpu.sms();
        let mut rest = None;
        let mut granted = Vec::new();
        let has_rest = partitions.iter().any(|it| it.size == PartitionSize::Rest);
        for (index, partition) in partitions.iter().enumerate() {
            let sms = match partition.size {
                PartitionSize::Sms(asked) => {
                    self.grant_one(asked, left - u32::from(has_rest).min(left))
                }
                PartitionSize::Rest => match rest.replace(index) {
                    Some(first) => Err(second_rest(&partitions[first])),
                    None => self.partitioning().map(|_| 0),
                },
            };
            let sms = sms.map_err(|e| e.under("sms").under(&partition.name).under("partition"))?;
            left -= sms;
            granted.push(sms);
        }
        if let Some(index) = rest {
            granted[index] = left;
        }
        Ok(granted)
    }

    fn partitioning(&self) -> Result<Partitioning, Error> {
        self.partitions.ok_or_else(|| {
            Error::new(format!(
                "{} cannot be partitioned: it has no green contexts",
                quoted(&self.name)
            ))
            .help("remove the partitions; `smsched tune` finds the remedies that it does allow")
        })
    }

    fn grant_one(&self, asked: u32, free: u32) -> Result<u32, Error> {
        let Partitioning { smallest, multiple } = self.partitioning()?;
        let multiple = multiple.max(1);
        let rounded = |sms: u32| sms.max(smallest).checked_next_multiple_of(multiple);
        let cause = match rounded(asked) {
            _ if asked == 0 => "a partition needs at least one SM".to_owned(),
            Some(sms) if sms <= free => return Ok(sms),
            _ => format!(
                "the driver cannot grant {asked} SMs: it rounds up to a multiple of {multiple}, and {free} of the {} are free for this partition",
                self.gpu.sms()
            ),
        };
        let sizes = (rounded(1).unwrap_or(u32::MAX)..=free).step_by(multiple as usize);
        Err(Error::new(cause).help(match sizes.collect::<Vec<_>>()[..] {
            [] => "no size is left to grant; make the other partitions smaller".to_owned(),
            [only] => format!("it can have {only} SMs"),
            [first, last] => format!("it can have {first} or {last} SMs"),
            [first, .., last] => {
                format!("it can have {first} to {last} SMs, in steps of {multiple}")
            }
        }))
    }
}

fn second_rest(first: &Partition) -> Error {
    Error::new(format!(
        "partition {} takes the rest already",
        quoted(&first.name)
    ))
    .help("give this one a number of SMs")
}
