//! Short names for kernels, whose C++ names run to thousands of characters.

use std::collections::HashMap;

const LONGEST: usize = 40;
/// Words in PyTorch's and CUTLASS's template arguments that say nothing about the work.
const PLUMBING: [&str; 12] = [
    "gpu_kernel_impl",
    "UnaryFunctor",
    "BinaryFunctor",
    "ReduceOp",
    "func_wrapper",
    "TensorIterator",
    "TensorListMetadata",
    "Half",
    "BFloat16",
    "OpaqueType",
    "float",
    "double",
];
const DECORATIONS: [&str; 12] = [
    "_kernel_cuda",
    "_kernel_impl",
    "CUDAKernelImpl",
    "CUDAFunctorOnSelf_",
    "CUDAFunctor_",
    "Functor",
    "_functor",
    "_kernel",
    "launch_",
    "_generated_fort_native",
    "_implicit_gemm",
    "cutlass_",
];

/// A readable name of letters, digits and underscores: `add` for PyTorch's
/// `vectorized_elementwise_kernel<8, CUDAFunctor_add<c10::Half>, ...>(...)`.
pub(crate) fn short_name(full: &str) -> String {
    let full = full.replace("(anonymous namespace)::", "");
    let (function, arguments) = function_name(&full);
    let generic = function.contains("elementwise_kernel")
        || [
            "reduce_kernel",
            "multi_tensor_apply_kernel",
            "Kernel",
            "Kernel2",
            "device_kernel",
        ]
        .contains(&function);
    let telling = generic.then(|| operation(arguments)).flatten();
    let name = DECORATIONS.iter().fold(
        telling.unwrap_or(function).to_owned(),
        |name, decoration| name.replace(decoration, ""),
    );
    let plain: String = name
        .chars()
        .map(|letter| if is_word(letter) { letter } else { '_' })
        .collect();
    let cut = match plain.get(..=LONGEST) {
        Some(long) => long
            .rfind('_')
            .filter(|&end| end > LONGEST / 2)
            .unwrap_or(LONGEST),
        None => plain.len(),
    };
    match plain[..cut].trim_matches('_') {
        "" => "kernel".to_owned(),
        plain => plain.to_owned(),
    }
}

/// The name by which the source launches it: `ns::blur<3>` for `void ns::blur<3>(float*)`.
pub(crate) fn symbol(full: &str) -> String {
    let full = full.replace("(anonymous namespace)::", "");
    if let Some(name) = mangled_name(&full) {
        return name.to_owned();
    }
    let (mut depth, mut name) = (0_u32, String::new());
    for letter in full.trim().chars() {
        match letter {
            '(' if depth == 0 => break,
            ' ' if depth == 0 => name.clear(),
            _ => name.push(letter),
        }
        depth = (depth + u32::from(letter == '<')).saturating_sub((letter == '>').into());
    }
    name
}

/// Short names, numbered where they repeat. Letter case does not tell them apart.
#[derive(Default)]
pub(crate) struct Names(HashMap<String, usize>);

impl Names {
    pub(crate) fn fresh(&mut self, full_name: &str) -> String {
        let name = short_name(full_name);
        let earlier = self.0.entry(name.to_lowercase()).or_default();
        *earlier += 1;
        numbered(&name, *earlier - 1)
    }
}

/// `name`, `name-2`, `name-3` and so on.
pub(crate) fn numbered(name: &str, index: usize) -> String {
    match index {
        0 => name.to_owned(),
        _ => format!("{name}-{}", index + 1),
    }
}

/// The function's own name, without return type or namespace, and the text that follows it.
pub(super) fn function_name(full: &str) -> (&str, &str) {
    if let Some(name) = mangled_name(full) {
        return (name, "");
    }
    let (mut depth, mut start, mut end) = (0_u32, 0, None);
    for (index, letter) in full.char_indices() {
        match letter {
            '(' | '[' if depth == 0 && index > start => {
                end.get_or_insert(index);
                break;
            }
            '<' => {
                end.get_or_insert(index);
                depth += 1;
            }
            '>' => depth = depth.saturating_sub(1),
            ' ' | ':' if depth == 0 && full[index + 1..].starts_with(is_word) => {
                (start, end) = (index + 1, None)
            }
            _ => {}
        }
    }
    full[start..].split_at(end.unwrap_or(full.len()).saturating_sub(start))
}

/// The longest of the first few identifiers in a name that the profiler failed to demangle.
fn mangled_name(full: &str) -> Option<&str> {
    let mut rest = full.strip_prefix("_Z")?;
    let identifiers = std::iter::from_fn(|| {
        rest = rest.trim_start_matches(|letter: char| !letter.is_ascii_digit());
        let (length, after) = rest.split_at(rest.find(|letter: char| !letter.is_ascii_digit())?);
        let identifier;
        (identifier, rest) = after.split_at_checked(length.parse().ok()?)?;
        Some(identifier)
    });
    identifiers
        .take(6)
        .max_by_key(|identifier| identifier.len())
}

/// The first template argument's word that is neither a namespace, a plain type nor plumbing.
fn operation(arguments: &str) -> Option<&str> {
    let mut words = arguments
        .split_inclusive(|letter| !is_word(letter))
        .filter(|word| !word.ends_with(':'));
    words
        .by_ref()
        .map(|word| word.trim_end_matches(|letter| !is_word(letter)))
        .find(|word| {
            word.starts_with(char::is_alphabetic)
                && word.contains(|letter: char| letter == '_' || letter.is_uppercase())
                && word.len() > 3
                && !PLUMBING.iter().any(|plumbing| word.contains(plumbing))
        })
}

fn is_word(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || letter == '_'
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_short_name_says_what_the_kernel_does() {
        for (full, short) in [
            ("vector_add(float const *, int)", "vector_add"),
            (
                "void at::native::vectorized_elementwise_kernel<8, at::native::CUDAFunctor_add<c10::Half>, std::array<char*, 3ul> >(int)",
                "add",
            ),
            (
                "void at::native::(anonymous namespace)::max_pool_forward_nchw<c10::Half, int>(int)",
                "max_pool_forward_nchw",
            ),
            (
                "std::enable_if<(8>0), void>::type vllm::rms_norm<float>(float*)",
                "rms_norm",
            ),
            (
                "void cutlass::Kernel2<cutlass_80_simt_sgemm_64x64>(Params)",
                "80_simt_sgemm_64x64",
            ),
            (
                "_ZN7cutlass6KernelINS_4conv23ImplicitGemmConvolutionIfEEEEv",
                "ImplicitGemmConvolution",
            ),
            ("=\"é\"\n", "kernel"),
        ] {
            assert_eq!(short_name(full), short);
        }
    }

    proptest::proptest! {
        #[test]
        fn any_name_gives_a_plain_one(full in "(_Z)?[<>(): \\[a-c0-9é_]{0,30}") {
            let short = short_name(&full);
            assert!(!short.is_empty() && short.chars().all(is_word));
        }
    }
}
