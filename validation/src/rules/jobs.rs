//! Work starts after its call, and ends before its job does.

use super::Subject;

pub(super) fn check(subject: &Subject) -> Result<(), String> {
    for op in &subject.run.operations {
        let Some((start, end)) = op.span else {
            continue;
        };
        if start + subject.host_clock < op.called {
            let early = op.called - start;
            return Err(format!(
                "{} starts {early} before its call",
                subject.describe(op)
            ));
        }
        if let Some(job) = subject.job_of(op)
            && end > job.end + subject.host_clock
        {
            let late = end - job.end;
            return Err(format!(
                "{} ends {late} after its job",
                subject.describe(op)
            ));
        }
    }
    Ok(())
}
