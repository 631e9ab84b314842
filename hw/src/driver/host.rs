//! What only the operating system knows.

use smsched_sim::Time;

/// The CPU time that the calling thread has used.
pub(crate) fn thread_cpu_time() -> Time {
    // SAFETY: zeroes are a valid `timespec`, and the pointer is to a live local.
    let used = unsafe {
        let mut used = std::mem::zeroed();
        libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &mut used);
        used
    };
    Time::from_nanos(used.tv_sec as u64 * 1_000_000_000 + used.tv_nsec as u64)
}

/// The day in UTC, as `YYYY-MM-DD`.
pub(crate) fn today() -> String {
    // SAFETY: zeroes are a valid `tm`, `time` accepts null, and the other pointers are to locals.
    let day = unsafe {
        let mut day = std::mem::zeroed();
        libc::gmtime_r(&libc::time(std::ptr::null_mut()), &mut day);
        day
    };
    let (year, month) = (day.tm_year + 1900, day.tm_mon + 1);
    format!("{year:04}-{month:02}-{:02}", day.tm_mday)
}

/// The version of the driver's kernel module, which CUDA itself doesn't tell.
pub(super) fn driver_version() -> Option<String> {
    let text = std::fs::read_to_string("/proc/driver/nvidia/version").ok()?;
    let is_version =
        |word: &&str| word.contains('.') && word.chars().all(|c| c.is_ascii_digit() || c == '.');
    let mut words = text.lines().next()?.split_whitespace();
    words.find(is_version).map(str::to_owned)
}
