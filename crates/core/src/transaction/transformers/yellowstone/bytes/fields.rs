//! The fields of a protobuf message, as slices of its bytes.

use super::{ReadError, ReadResult};
use crate::transaction::spare_strings;

const LONGEST_VARINT: usize = 10;
/// Every repeated field that is read has a lower number.
const COUNTED_NUMBERS: usize = 16;

/// The fields of a message that are still to come.
#[derive(Clone)]
pub(super) struct Fields<'a>(&'a [u8]);

pub(super) struct Field<'a> {
    pub(super) number: u64,
    value: Value<'a>,
}

enum Value<'a> {
    Varint(u64),
    Fixed64([u8; 8]),
    Fixed32,
    Bytes(&'a [u8]),
}

/// How often each field occurs in a message, so that a list is allocated once.
pub(super) struct Counts([usize; COUNTED_NUMBERS]);

impl<'a> Fields<'a> {
    pub(super) fn of(message: &'a [u8]) -> Self {
        Self(message)
    }

    #[inline(always)]
    pub(super) fn next(&mut self) -> ReadResult<Option<Field<'a>>> {
        if self.0.is_empty() {
            return Ok(None);
        }
        let key = self.varint()?;
        let value = match key & 0b111 {
            0 => Value::Varint(self.varint()?),
            1 => Value::Fixed64(self.array()?),
            2 => Value::Bytes(self.bytes()?),
            5 => self.array::<4>().map(|_| Value::Fixed32)?,
            _ => return Err(ReadError::NotProtobuf("a field is of no known type")),
        };
        match key >> 3 {
            0 => Err(ReadError::NotProtobuf("a field has no number")),
            number => Ok(Some(Field { number, value })),
        }
    }

    pub(super) fn counts(&self) -> ReadResult<Counts> {
        let mut counts = [0; COUNTED_NUMBERS];
        let mut rest = self.clone();
        while let Some(field) = rest.next()? {
            if field.number < COUNTED_NUMBERS as u64 {
                counts[field.number as usize] += 1;
            }
        }
        Ok(Counts(counts))
    }

    #[inline(always)]
    fn varint(&mut self) -> ReadResult<u64> {
        match *self.0 {
            [byte, ref rest @ ..] if ends_a_varint(byte) => {
                self.0 = rest;
                Ok(byte.into())
            }
            _ => self.long_varint(),
        }
    }

    fn long_varint(&mut self) -> ReadResult<u64> {
        let mut value = 0;
        for (at, &byte) in self.0.iter().take(LONGEST_VARINT).enumerate() {
            value |= u64::from(byte & 0x7f) << (7 * at);
            if ends_a_varint(byte) {
                self.0 = &self.0[at + 1..];
                return Ok(value);
            }
        }
        Err(ReadError::NotProtobuf("a number has no end"))
    }

    #[inline]
    fn bytes(&mut self) -> ReadResult<&'a [u8]> {
        let length = usize::try_from(self.varint()?).ok();
        length.and_then(|length| self.0.split_off(..length)).ok_or_else(cut_short)
    }

    fn array<const N: usize>(&mut self) -> ReadResult<[u8; N]> {
        let (array, rest) = self.0.split_first_chunk().ok_or_else(cut_short)?;
        self.0 = rest;
        Ok(*array)
    }
}

impl<'a> Field<'a> {
    pub(super) fn u64(&self) -> ReadResult<u64> {
        let Value::Varint(number) = self.value else { return Err(wrong_type()) };
        Ok(number)
    }

    /// Protobuf drops the upper half of a wider number.
    pub(super) fn u32(&self) -> ReadResult<u32> {
        Ok(self.u64()? as u32)
    }

    pub(super) fn bool(&self) -> ReadResult<bool> {
        Ok(self.u64()? != 0)
    }

    pub(super) fn f64(&self) -> ReadResult<f64> {
        let Value::Fixed64(bytes) = self.value else { return Err(wrong_type()) };
        Ok(f64::from_le_bytes(bytes))
    }

    pub(super) fn bytes(&self) -> ReadResult<&'a [u8]> {
        let Value::Bytes(bytes) = self.value else { return Err(wrong_type()) };
        Ok(bytes)
    }

    pub(super) fn string(&self) -> ReadResult<String> {
        let text = simdutf8::basic::from_utf8(self.bytes()?);
        text.map(spare_strings::copy).map_err(|_| ReadError::NotProtobuf("a string is not UTF-8"))
    }

    pub(super) fn message(&self) -> ReadResult<Fields<'a>> {
        self.bytes().map(Fields)
    }

    /// A list of numbers comes packed into one field, or as a field for each.
    pub(super) fn add_numbers_to(&self, numbers: &mut Vec<u64>) -> ReadResult<()> {
        let Value::Bytes(bytes) = self.value else {
            numbers.push(self.u64()?);
            return Ok(());
        };
        numbers.reserve(bytes.iter().filter(|&&byte| ends_a_varint(byte)).count());
        let mut packed = Fields(bytes);
        while !packed.0.is_empty() {
            numbers.push(packed.varint()?);
        }
        Ok(())
    }
}

impl Counts {
    /// An empty list with room for every field of this `number`.
    pub(super) fn list<T>(&self, number: u64) -> Vec<T> {
        /// A field may be two bytes long, so a count alone must not decide an allocation.
        const MOST_RESERVED: usize = 1_024;
        Vec::with_capacity(self.0[number as usize].min(MOST_RESERVED))
    }
}

fn ends_a_varint(byte: u8) -> bool {
    byte < 0x80
}

fn cut_short() -> ReadError {
    ReadError::NotProtobuf("a field is cut short")
}

fn wrong_type() -> ReadError {
    ReadError::NotProtobuf("a field is of the wrong type")
}
