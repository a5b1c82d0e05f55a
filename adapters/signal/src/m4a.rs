//! Puts a bare AAC stream (ADTS), which is how Android records a voice note, into an M4A file. Transcription services
//! take only the latter. The sound is not decoded.

const SAMPLE_RATES: [u32; 12] = [96000, 88200, 64000, 48000, 44100, 32000, 24000, 22050, 16000, 12000, 11025, 8000];
const SAMPLES_PER_FRAME: u32 = 1024;
const IDENTITY_MATRIX: [u32; 9] = [0x1_0000, 0, 0, 0, 0x1_0000, 0, 0, 0, 0x4000_0000];

/// Nothing, if `stream` is not ADTS.
pub(crate) fn from_adts(stream: &[u8]) -> Option<Vec<u8>> {
    let (mut sound, mut sizes) = (Vec::new(), Vec::new());
    let mut rest = stream;
    while let Some((frame, after)) = first_frame(rest) {
        sound.extend_from_slice(frame);
        sizes.push(u32::try_from(frame.len()).ok()?);
        rest = after;
    }
    // Every size in the file has 32 bits.
    let frames = u32::try_from(sizes.len()).ok().filter(|frames| *frames > 0 && stream.len() < 1 << 30)?;
    let duration = frames.checked_mul(SAMPLES_PER_FRAME)?;
    let [_, _, third, fourth] = *stream.first_chunk()?;
    let (object_type, rate_index, channels) =
        ((third >> 6) + 1, (third >> 2) & 0xf, ((third & 1) << 2) | (fourth >> 6));
    let rate = *SAMPLE_RATES.get(usize::from(rate_index))?;

    let decoder = [(object_type << 3) | (rate_index >> 1), (rate_index << 7) | (channels << 3)];
    let stream_info = descriptor(4, &[&[0x40, 0x15], &[0; 11], &descriptor(5, &[&decoder])]);
    let esds = mp4_box(b"esds", &[&[0; 4], &descriptor(3, &[&[0; 3], &stream_info, &descriptor(6, &[&[2]])])]);
    let format = words(&[0, 1, 0, 0, (u32::from(channels) << 16) | 16, 0, rate << 16]);
    let file_type = mp4_box(b"ftyp", &[b"M4A ", &[0; 4], b"M4A mp42isom"]);
    let samples = [
        mp4_box(b"stsd", &[&words(&[0, 1]), &mp4_box(b"mp4a", &[&format, &esds])]),
        mp4_box(b"stts", &[&words(&[0, 1, frames, SAMPLES_PER_FRAME])]),
        mp4_box(b"stsc", &[&words(&[0, 1, 1, frames, 1])]),
        mp4_box(b"stsz", &[&words(&[0, 0, frames]), &words(&sizes)]),
    ]
    .concat();
    // The index goes first, so that the file can be read from a pipe. It holds the offset of what follows it.
    let index = |offset: usize| {
        let table = mp4_box(b"stbl", &[&samples, &mp4_box(b"stco", &[&words(&[0, 1, offset as u32])])]);
        movie(rate, duration, &table)
    };
    let offset = file_type.len() + index(0).len() + 8;
    Some([file_type, index(offset), mp4_box(b"mdat", &[&sound])].concat())
}

/// The first frame without its header, and what follows it.
fn first_frame(stream: &[u8]) -> Option<(&[u8], &[u8])> {
    let header: &[u8; 7] = stream.first_chunk()?;
    if header[0] != 0xff || header[1] & 0xf6 != 0xf0 {
        return None;
    }
    let length = (usize::from(header[3] & 3) << 11) | (usize::from(header[4]) << 3) | usize::from(header[5] >> 5);
    let has_checksum = header[1] & 1 == 0;
    let (frame, rest) = stream.split_at_checked(length)?;
    Some((frame.get(if has_checksum { 9 } else { 7 }..)?, rest))
}

/// The boxes of a movie with one sound track, around that track's sample table.
fn movie(rate: u32, duration: u32, table: &[u8]) -> Vec<u8> {
    let (matrix, full_volume, undetermined_language) = (words(&IDENTITY_MATRIX), 0x100_0000, 0x55c4_0000);
    let in_this_file = mp4_box(b"dref", &[&words(&[0, 1]), &mp4_box(b"url ", &[&words(&[1])])]);
    let information = mp4_box(b"minf", &[&mp4_box(b"smhd", &[&[0; 8]]), &mp4_box(b"dinf", &[&in_this_file]), table]);
    let media_header = mp4_box(b"mdhd", &[&words(&[0, 0, 0, rate, duration, undetermined_language])]);
    let media = mp4_box(b"mdia", &[&media_header, &mp4_box(b"hdlr", &[&[0; 8], b"soun", &[0; 13]]), &information]);
    let track_header = mp4_box(b"tkhd", &[&words(&[3, 0, 0, 1, 0, duration, 0, 0, 0, full_volume]), &matrix, &[0; 8]]);
    let timing = words(&[0, 0, 0, rate, duration, 0x1_0000, full_volume, 0, 0]);
    let header = mp4_box(b"mvhd", &[&timing, &matrix, &words(&[0, 0, 0, 0, 0, 0, 2])]);
    mp4_box(b"moov", &[&header, &mp4_box(b"trak", &[&track_header, &media])])
}

fn mp4_box(kind: &[u8; 4], parts: &[&[u8]]) -> Vec<u8> {
    let size = 8 + parts.iter().map(|part| part.len()).sum::<usize>();
    [&[&(size as u32).to_be_bytes()[..], kind], parts].concat().concat()
}

/// Its content must be shorter than 128 bytes.
fn descriptor(tag: u8, parts: &[&[u8]]) -> Vec<u8> {
    let content = parts.concat();
    [&[tag, content.len() as u8], content.as_slice()].concat()
}

fn words(values: &[u32]) -> Vec<u8> {
    values.iter().flat_map(|value| value.to_be_bytes()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A frame of AAC-LC in mono at 44,100 Hz.
    fn frame(sound: &[u8]) -> Vec<u8> {
        let length = sound.len() as u8 + 7;
        [&[0xff, 0xf1, 0x50, 0x40, length >> 3, (length << 5) | 0x1f, 0xfc], sound].concat()
    }

    fn content<'a>(file: &'a [u8], kind: &[u8]) -> &'a [u8] {
        &file[file.windows(4).position(|window| window == kind).unwrap() + 4..]
    }

    #[test]
    fn the_index_gives_the_format_and_finds_each_whole_frame() {
        let stream = [frame(b"one"), frame(b"three"), frame(b"cut off")[..9].to_vec()].concat();
        let file = from_adts(&stream).unwrap();
        assert!(content(&file, b"stsz").starts_with(&words(&[0, 0, 2, 3, 5])));
        assert!(content(&file, b"mdhd").starts_with(&words(&[0, 0, 0, 44100, 2048])));
        assert!(content(&file, b"esds").windows(4).any(|window| window == [5, 2, 0x12, 0x08]));
        let offset = u32::from_be_bytes(content(&file, b"stco")[8..12].try_into().unwrap());
        assert_eq!(&file[offset as usize..], b"onethree");
    }

    #[test]
    fn other_formats_and_broken_frames_are_left_alone() {
        let mp3 = [0xff, 0xfb, 0x90, 0x64, 0, 0, 0, 0];
        for stream in [&b""[..], b"OggS and more", &mp3, &[0xff, 0xf1, 0x50, 0x40, 0, 0x1f, 0xfc]] {
            assert_eq!(from_adts(stream), None);
        }
    }
}
