//! A checksum inside a file, of its name and the rest of its bytes. It tells what smsched wrote from
//! a copy that someone has renamed or edited, which is theirs.

const MARK: &str = "smsched replaces this file only while it is unchanged; checksum";
/// The last chunk of every PNG.
const PNG_END: &[u8] = b"\0\0\0\0IEND\xae\x42\x60\x82";

/// How a format holds a remark that its readers skip.
#[derive(Clone, Copy)]
pub(super) enum Seal {
    Png,
    Toml,
    Markdown,
}

impl Seal {
    /// `content` with the seal at its end.
    pub(super) fn applied(self, name: &str, content: &[u8]) -> Vec<u8> {
        let body = content.strip_suffix(PNG_END).unwrap_or(content);
        [body, &self.ending(name, body)].concat()
    }

    /// Whether the seal of a file is unbroken; none where it has no seal.
    pub(super) fn holds(self, name: &str, file: &[u8]) -> Option<bool> {
        let mut places = file.windows(MARK.len());
        places.rposition(|place| place == MARK.as_bytes())?;
        let ending_size = self.ending(name, b"").len();
        let (body, ending) = file.split_at(file.len().saturating_sub(ending_size));
        Some(ending == self.ending(name, body))
    }

    fn ending(self, name: &str, body: &[u8]) -> Vec<u8> {
        let mut checksum = crc32fast::Hasher::new();
        // Some file systems ignore letter case.
        checksum.update(name.to_lowercase().as_bytes());
        checksum.update(body);
        let remark = format!("{MARK} {:08x}", checksum.finalize());
        match self {
            Self::Toml => format!("\n# {remark}\n").into(),
            Self::Markdown => format!("\n<!-- {remark} -->\n").into(),
            Self::Png => {
                let data = format!("Comment\0{remark}");
                let chunk = [b"tEXt", data.as_bytes()].concat();
                let [size, crc] =
                    [data.len() as u32, crc32fast::hash(&chunk)].map(u32::to_be_bytes);
                [&size, &chunk[..], &crc, PNG_END].concat()
            }
        }
    }
}
