//! Reads table rows directly from the pages of a corrupt SQLite file.
//!
//! SQLite stops at the first corrupt page on the path to a row. This reader needs neither the file
//! header, the schema nor the interior pages, so one corrupt byte loses at most one row. The layout
//! is described in <https://www.sqlite.org/fileformat2.html>, sections 1.6, 1.7 and 2.1.

use super::tables::PAGE_SIZE;

const TABLE_LEAF_PAGE: u8 = 0x0d;
const LEAF_HEADER_BYTES: usize = 8;
/// The largest payload that is stored without overflow pages.
const MAX_LOCAL_BYTES: usize = PAGE_SIZE - 35;
/// The smallest part of an overflowing payload that stays in its leaf page.
const MIN_LOCAL_BYTES: usize = (PAGE_SIZE - 12) * 32 / 255 - 23;
const OVERFLOW_PAGE_BYTES: usize = PAGE_SIZE - 4;

/// The value of one column.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Column {
    Null,
    Integer(i64),
    /// A `BLOB` or `TEXT` value.
    Bytes(Vec<u8>),
}

/// Returns the row id and columns of every well-formed cell in `file`, of any table. The caller
/// verifies the values.
pub(super) fn scan_rows(file: &[u8]) -> impl Iterator<Item = (i64, Vec<Column>)> {
    // The first page holds the schema.
    file.chunks(PAGE_SIZE).skip(1).flat_map(move |page| {
        let cell_count = match *page {
            [TABLE_LEAF_PAGE, _, _, high, low, ..] => usize::from(u16::from_be_bytes([high, low])),
            _ => 0,
        };
        let (pointers, _) = page.get(LEAF_HEADER_BYTES..).unwrap_or_default().as_chunks();
        let cells = pointers.iter().map(move |&pointer| {
            parse_cell(page.get(usize::from(u16::from_be_bytes(pointer))..)?, file)
        });
        // The page type or cell count may be the corrupt value, so valid cells past it are read too.
        (cells.enumerate())
            .take_while(move |(index, cell)| *index < cell_count || cell.is_some())
            .filter_map(|(_, cell)| cell)
    })
}

fn parse_cell(mut cell: &[u8], file: &[u8]) -> Option<(i64, Vec<Column>)> {
    let payload_size = usize::try_from(read_varint(&mut cell)?).ok()?;
    let row_id = read_varint(&mut cell)? as i64;
    let mut header = cell;
    let header_size = read_varint(&mut header)? as usize;
    header = cell.get(cell.len() - header.len()..header_size)?;
    let serial_types: Vec<u64> = std::iter::from_fn(|| read_varint(&mut header)).collect();
    let declared_size = (serial_types.iter()).try_fold(header_size, |size, &serial_type| {
        size.checked_add(get_column_size(serial_type))
    })?;
    if declared_size != payload_size || payload_size > file.len() {
        return None;
    }
    let payload = read_payload(cell, payload_size, file)?;
    let mut body = &payload[header_size..];
    let parse_column = |serial_type: u64| {
        let bytes = body.split_off(..get_column_size(serial_type))?;
        Some(match serial_type {
            1..=6 => {
                let sign = i64::from(bytes[0] as i8) >> 8;
                Column::Integer(bytes.iter().fold(sign, |high, &low| high << 8 | i64::from(low)))
            }
            8 | 9 => Column::Integer(serial_type as i64 - 8),
            12.. => Column::Bytes(bytes.to_vec()),
            _ => Column::Null,
        })
    };
    Some((row_id, serial_types.into_iter().map(parse_column).collect::<Option<_>>()?))
}

/// Returns a payload of `size` bytes: the part in `cell`, followed by its chain of overflow pages.
fn read_payload(cell: &[u8], size: usize, file: &[u8]) -> Option<Vec<u8>> {
    if size <= MAX_LOCAL_BYTES {
        return Some(cell.get(..size)?.to_vec());
    }
    let remainder = MIN_LOCAL_BYTES + (size - MIN_LOCAL_BYTES) % OVERFLOW_PAGE_BYTES;
    let local_size = if remainder <= MAX_LOCAL_BYTES { remainder } else { MIN_LOCAL_BYTES };
    let (local_payload, mut next_page_pointer) = cell.split_at_checked(local_size)?;
    let mut payload = local_payload.to_vec();
    while payload.len() < size {
        let page_number = u32::from_be_bytes(*next_page_pointer.first_chunk()?) as usize;
        next_page_pointer = file.chunks(PAGE_SIZE).nth(page_number.checked_sub(1)?)?;
        payload
            .extend(next_page_pointer.get(4..4 + OVERFLOW_PAGE_BYTES.min(size - payload.len()))?);
    }
    Some(payload)
}

/// Returns the number of bytes that a value of `serial_type` occupies.
fn get_column_size(serial_type: u64) -> usize {
    match serial_type {
        0..=4 => serial_type as usize,
        5 => 6,
        6 | 7 => 8,
        8..=11 => 0,
        _ => (serial_type as usize - 12) / 2,
    }
}

/// Consumes a big-endian integer of up to nine bytes, seven bits in each but the ninth.
fn read_varint(bytes: &mut &[u8]) -> Option<u64> {
    let mut value = 0;
    for _ in 0..8 {
        let byte = *bytes.split_off_first()?;
        value = value << 7 | u64::from(byte & 0x7f);
        if byte < 0x80 {
            return Some(value);
        }
    }
    Some(value << 8 | u64::from(*bytes.split_off_first()?))
}
