//! A chart's pixels.

pub const MODEL: [u8; 3] = [0, 114, 178];
pub const GPU: [u8; 3] = [230, 159, 0];
pub const DEADLINE: [u8; 3] = [213, 94, 0];

pub struct Picture {
    pub width: usize,
    pub pixels: Vec<[u8; 3]>,
}

impl Picture {
    /// Decodes a chart, and checks that nothing in it reaches an edge.
    #[track_caller]
    pub fn unclipped(png: &[u8]) -> Self {
        let mut reader = png::Decoder::new(png).read_info().unwrap();
        let mut bytes = vec![0; reader.output_buffer_size()];
        let width = reader.next_frame(&mut bytes).unwrap().width as usize;
        let pixels = bytes.as_chunks().0.to_vec();
        let sides = pixels
            .chunks(width)
            .flat_map(|row| [&row[..16], &row[width - 16..]]);
        let ends = [&pixels[..16 * width], &pixels[pixels.len() - 16 * width..]];
        assert!(sides.chain(ends).flatten().all(|pixel| *pixel == [255; 3]));
        Self { width, pixels }
    }

    /// The column that has the most of `colour`, if any has it.
    pub fn column_of(&self, colour: [u8; 3]) -> Option<usize> {
        let mut counts = vec![0; self.width];
        for (index, _) in self
            .pixels
            .iter()
            .enumerate()
            .filter(|(_, pixel)| **pixel == colour)
        {
            counts[index % self.width] += 1;
        }
        (0..self.width)
            .filter(|column| counts[*column] > 0)
            .max_by_key(|column| counts[*column])
    }
}
