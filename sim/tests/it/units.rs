use smsched_sim::{Time, parse_bytes};

#[test]
fn a_time_reads_the_same_however_it_is_typed() {
    for text in [
        "1.5ms",
        " 1.5 MS ",
        "1,5ms",
        "1500us",
        "1500 µs",
        "1500 μs",
        "1500\u{a0}ΜS",
        "1_500us",
        ".0015s",
        "1.5e3us",
        "+15E-4 sec",
        "1,500,000ns",
        "1,500.0us",
        "0,0015s",
        "0.000025min",
        "1.500000000000000000000000000000000000000000000001ms",
    ] {
        assert_eq!(text.parse(), Ok(Time::from_micros(1_500)), "{text}");
    }
    assert_eq!("0".parse(), Ok(Time::ZERO));
    assert_eq!(
        "3599.999999999999s".parse(),
        Ok(Time::from_picos(3_599_999_999_999_999))
    );
}

#[test]
fn a_time_in_doubt_is_refused_with_the_cause() {
    for (text, cause) in [
        ("200", "no unit"),
        ("1,500ms", "ambiguous"),
        ("1.500,5ms", "ambiguous"),
        ("-1ms", "negative"),
        ("−1ms", "negative"),
        ("5m", "unknown unit"),
        ("1 500us", "expected a time"),
        ("1.2.3s", "expected a time"),
        ("ms", "expected a time"),
        ("1e30000s", "too long"),
        ("1e-30000s", "one picosecond"),
    ] {
        let error = text.parse::<Time>().unwrap_err().to_string();
        assert!(error.contains(cause), "{text}: {error}");
    }
}

#[test]
fn a_size_reads_the_same_however_it_is_typed() {
    for text in [
        "1536",
        "1536B",
        "1536 bytes",
        "1.5KiB",
        "1,5 kib",
        "1.5 KIB",
    ] {
        assert_eq!(parse_bytes(text), Ok(1_536), "{text}");
    }
    assert_eq!(parse_bytes("2GiB"), Ok(2 << 30));
    assert_eq!(parse_bytes("0KB"), Ok(0));
}

#[test]
fn a_size_in_doubt_is_refused_with_the_cause() {
    for (text, cause) in [
        ("16KB", "write KiB"),
        ("1M", "write MiB"),
        ("1.5", "whole number"),
        ("1,024", "ambiguous"),
        ("1e30", "too large"),
        ("4 words", "unknown unit"),
    ] {
        let error = parse_bytes(text).unwrap_err().to_string();
        assert!(error.contains(cause), "{text}: {error}");
    }
}
