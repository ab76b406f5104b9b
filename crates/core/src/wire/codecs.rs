//! Encodings other than Borsh, as values that compose. They are what `#[wire(..)]` holds.

use std::io::{self, Read, Write};

use borsh::{BorshDeserialize, BorshSerialize};
use ethnum::{I256, U256};

pub use self::{
    Length::{Fixed, Prefixed, Rest},
    Number::{Big, ShortU16, U8, U16, U32, U64},
};

/// Reads and writes values of `T`. Both directions fail on what the encoding cannot hold.
pub trait Codec<T> {
    /// Reads one value.
    fn read(&self, from: &mut dyn Read) -> io::Result<T>;
    /// Writes one value.
    fn write(&self, value: &T, to: &mut dyn Write) -> io::Result<()>;
}

/// The error for bytes or a value that an encoding rules out.
pub fn invalid() -> io::Error {
    io::ErrorKind::InvalidData.into()
}

/// The type's own Borsh.
#[derive(Debug, Clone, Copy)]
pub struct Borsh;

impl<T: BorshDeserialize + BorshSerialize> Codec<T> for Borsh {
    fn read(&self, mut from: &mut dyn Read) -> io::Result<T> {
        T::deserialize_reader(&mut from)
    }

    fn write(&self, value: &T, mut to: &mut dyn Write) -> io::Result<()> {
        value.serialize(&mut to)
    }
}

/// A number, least significant byte first. Unlike Borsh it takes 256 bits, and `NaN`.
#[derive(Debug, Clone, Copy)]
pub struct LittleEndian;

/// A number, most significant byte first.
#[derive(Debug, Clone, Copy)]
pub struct BigEndian;

macro_rules! numbers {
    ($($type:ty),*) => {$(
        numbers!(@ LittleEndian, $type, from_le_bytes, to_le_bytes);
        numbers!(@ BigEndian, $type, from_be_bytes, to_be_bytes);
    )*};
    (@ $codec:ty, $type:ty, $from:ident, $to:ident) => {
        impl Codec<$type> for $codec {
            fn read(&self, from: &mut dyn Read) -> io::Result<$type> {
                Borsh.read(from).map(<$type>::$from)
            }

            fn write(&self, value: &$type, to: &mut dyn Write) -> io::Result<()> {
                to.write_all(&value.$to())
            }
        }
    };
}

numbers!(u8, u16, u32, u64, u128, U256, i8, i16, i32, i64, i128, I256, f32, f64);

/// How a length, tag or flag is written. It is also the codec of a `bool` or a `u16` so written.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub enum Number {
    /// One byte.
    U8,
    /// Two, little-endian.
    U16,
    /// Four, little-endian.
    U32,
    /// Eight, little-endian.
    U64,
    /// This many, up to eight, big-endian.
    Big(usize),
    /// Solana's compact `u16`.
    ShortU16,
}

impl Number {
    fn width(self) -> Option<usize> {
        match self {
            U8 => Some(1),
            U16 => Some(2),
            U32 => Some(4),
            U64 => Some(8),
            Big(width) => Some(width.min(8)),
            ShortU16 => None,
        }
    }

    /// Reads the number.
    pub fn get(self, from: &mut dyn Read) -> io::Result<u64> {
        let Some(width) = self.width() else { return read_short_u16(from) };
        let mut bytes = [0; 8];
        from.read_exact(&mut bytes[..width])?;
        if matches!(self, Big(_)) {
            bytes[..width].reverse();
        }
        Ok(u64::from_le_bytes(bytes))
    }

    /// Writes the number, if it fits.
    pub fn put(self, mut number: u64, to: &mut dyn Write) -> io::Result<()> {
        let mut bytes = number.to_le_bytes();
        let (own, excess) = bytes.split_at_mut(self.width().unwrap_or(2));
        if excess.iter().any(|&byte| byte > 0) {
            return Err(invalid());
        }
        match self {
            Big(_) => own.reverse(),
            ShortU16 => {
                while number >= 0x80 {
                    to.write_all(&[number as u8 | 0x80])?;
                    number >>= 7;
                }
                return to.write_all(&[number as u8]);
            }
            _ => {}
        }
        to.write_all(own)
    }
}

fn read_short_u16(from: &mut dyn Read) -> io::Result<u64> {
    let mut number = 0;
    for shift in [0, 7, 14] {
        let byte = U8.get(from)?;
        number |= (byte & 0x7f) << shift;
        if byte < 0x80 && number <= u16::MAX.into() {
            return Ok(number);
        }
    }
    Err(invalid())
}

impl Codec<u16> for Number {
    fn read(&self, from: &mut dyn Read) -> io::Result<u16> {
        self.get(from)?.try_into().map_err(|_| invalid())
    }

    fn write(&self, value: &u16, to: &mut dyn Write) -> io::Result<()> {
        self.put((*value).into(), to)
    }
}

impl Codec<bool> for Number {
    fn read(&self, from: &mut dyn Read) -> io::Result<bool> {
        match self.get(from)? {
            flag @ (0 | 1) => Ok(flag == 1),
            _ => Err(invalid()),
        }
    }

    fn write(&self, value: &bool, to: &mut dyn Write) -> io::Result<()> {
        self.put((*value).into(), to)
    }
}

/// How many bytes or items there are. It is also the codec of that many bytes.
#[derive(Debug, Clone, Copy)]
pub enum Length {
    /// Always this many. Shorter bytes are padded with zeros.
    Fixed(usize),
    /// As many as the number before them says.
    Prefixed(Number),
    /// As many as the data holds.
    Rest,
}

impl Length {
    fn get(self, from: &mut dyn Read) -> io::Result<Option<u64>> {
        match self {
            Fixed(length) => Ok(Some(length as u64)),
            Prefixed(number) => number.get(from).map(Some),
            Rest => Ok(None),
        }
    }

    fn put(self, length: usize, to: &mut dyn Write) -> io::Result<()> {
        match self {
            Fixed(fixed) if fixed != length => Err(invalid()),
            Prefixed(number) => number.put(length as u64, to),
            _ => Ok(()),
        }
    }
}

impl Codec<Vec<u8>> for Length {
    /// Grows with the bytes that are really there, so a false length allocates nothing.
    fn read(&self, from: &mut dyn Read) -> io::Result<Vec<u8>> {
        let (length, mut bytes) = (self.get(from)?, Vec::new());
        let found = from.take(length.unwrap_or(u64::MAX)).read_to_end(&mut bytes)? as u64;
        if length.is_none_or(|length| length == found) { Ok(bytes) } else { Err(invalid()) }
    }

    fn write(&self, value: &Vec<u8>, to: &mut dyn Write) -> io::Result<()> {
        let spare = if let Fixed(fixed) = self { fixed.saturating_sub(value.len()) } else { 0 };
        self.put(value.len() + spare, to)?;
        to.write_all(value)?;
        to.write_all(&vec![0; spare])
    }
}

/// UTF-8 of a length. A fixed length is padded with NULs.
#[derive(Debug, Clone, Copy)]
pub struct Text(pub Length);

impl Codec<String> for Text {
    fn read(&self, from: &mut dyn Read) -> io::Result<String> {
        let text = String::from_utf8(self.0.read(from)?).map_err(|_| invalid())?;
        Ok(if matches!(self.0, Fixed(_)) { text.trim_end_matches('\0').into() } else { text })
    }

    fn write(&self, value: &String, to: &mut dyn Write) -> io::Result<()> {
        self.0.write(&value.as_bytes().to_vec(), to)
    }
}

/// A number of items, as a vector or an array.
#[derive(Debug, Clone, Copy)]
pub struct List<C>(pub C, pub Length);

impl<T, C: Codec<T>> Codec<Vec<T>> for List<C> {
    fn read(&self, from: &mut dyn Read) -> io::Result<Vec<T>> {
        let (count, mut items) = (self.1.get(from)?, Vec::new());
        // Every item takes a byte of input, or a false count could fill the memory.
        while count != Some(items.len() as u64) {
            match UntilEnd(&self.0).read(from)? {
                Some(item) => items.push(item),
                None if count.is_none() => break,
                None => return Err(invalid()),
            }
        }
        Ok(items)
    }

    fn write(&self, value: &Vec<T>, to: &mut dyn Write) -> io::Result<()> {
        self.1.put(value.len(), to)?;
        value.iter().try_for_each(|item| self.0.write(item, to))
    }
}

impl<T, C: Codec<T>, const N: usize> Codec<[T; N]> for List<C> {
    fn read(&self, from: &mut dyn Read) -> io::Result<[T; N]> {
        Codec::<Vec<T>>::read(self, from)?.try_into().map_err(|_| invalid())
    }

    fn write(&self, value: &[T; N], to: &mut dyn Write) -> io::Result<()> {
        value.iter().try_for_each(|item| self.0.write(item, to))
    }
}

/// An option after a flag. An absent value still takes this many bytes.
#[derive(Debug, Clone, Copy)]
pub struct Flagged<C>(pub C, pub Number, pub usize);

impl<T, C: Codec<T>> Codec<Option<T>> for Flagged<C> {
    fn read(&self, from: &mut dyn Read) -> io::Result<Option<T>> {
        if self.1.read(from)? {
            self.0.read(from).map(Some)
        } else {
            Fixed(self.2).read(from).map(|_| None)
        }
    }

    fn write(&self, value: &Option<T>, to: &mut dyn Write) -> io::Result<()> {
        self.1.write(&value.is_some(), to)?;
        match value {
            Some(value) => self.0.write(value, to),
            None => to.write_all(&vec![0; self.2]),
        }
    }
}

/// An option whose absence is these bytes.
#[derive(Debug, Clone, Copy)]
pub struct Sentinel<C>(pub C, pub &'static [u8]);

impl<T, C: Codec<T>> Codec<Option<T>> for Sentinel<C> {
    fn read(&self, from: &mut dyn Read) -> io::Result<Option<T>> {
        let start = Fixed(self.1.len()).read(from)?;
        (start != self.1).then(|| self.0.read(&mut start.as_slice().chain(from))).transpose()
    }

    fn write(&self, value: &Option<T>, to: &mut dyn Write) -> io::Result<()> {
        match value {
            Some(value) => self.0.write(value, to),
            None => to.write_all(self.1),
        }
    }
}

/// An option that is absent when the data ends.
#[derive(Debug, Clone, Copy)]
pub struct UntilEnd<C>(pub C);

impl<T, C: Codec<T>> Codec<Option<T>> for UntilEnd<C> {
    fn read(&self, from: &mut dyn Read) -> io::Result<Option<T>> {
        let mut first = [0];
        (from.read(&mut first)? == 1)
            .then(|| self.0.read(&mut first.as_slice().chain(from)))
            .transpose()
    }

    fn write(&self, value: &Option<T>, to: &mut dyn Write) -> io::Result<()> {
        value.iter().try_for_each(|value| self.0.write(value, to))
    }
}

/// A one-`bool` newtype that is false when the data ends before it.
#[derive(Debug, Clone, Copy)]
pub struct OrFalse;

impl<T: BorshDeserialize + BorshSerialize> Codec<T> for OrFalse {
    fn read(&self, from: &mut dyn Read) -> io::Result<T> {
        Borsh.read(&mut from.chain([0].as_slice()))
    }

    fn write(&self, value: &T, to: &mut dyn Write) -> io::Result<()> {
        Borsh.write(value, to)
    }
}

/// A value in a window of bytes, which it need not fill.
#[derive(Debug, Clone, Copy)]
pub struct Window<C>(pub C, pub Length);

impl<T, C: Codec<T>> Codec<T> for Window<C> {
    fn read(&self, from: &mut dyn Read) -> io::Result<T> {
        self.0.read(&mut self.1.read(from)?.as_slice())
    }

    fn write(&self, value: &T, to: &mut dyn Write) -> io::Result<()> {
        let mut window = Vec::new();
        self.0.write(value, &mut window)?;
        self.1.write(&window, to)
    }
}

/// A value with this many unused bytes before and after it.
#[derive(Debug, Clone, Copy)]
pub struct Padded<C>(pub usize, pub C, pub usize);

impl<T, C: Codec<T>> Codec<T> for Padded<C> {
    fn read(&self, from: &mut dyn Read) -> io::Result<T> {
        Fixed(self.0).read(from)?;
        let value = self.1.read(from)?;
        Fixed(self.2).read(from).map(|_| value)
    }

    fn write(&self, value: &T, to: &mut dyn Write) -> io::Result<()> {
        to.write_all(&vec![0; self.0])?;
        self.1.write(value, to)?;
        to.write_all(&vec![0; self.2])
    }
}

/// A value with exactly these bytes before and after it.
#[derive(Debug, Clone, Copy)]
pub struct Between<C>(pub &'static [u8], pub C, pub &'static [u8]);

impl<T, C: Codec<T>> Codec<T> for Between<C> {
    fn read(&self, from: &mut dyn Read) -> io::Result<T> {
        let expect = |bytes: &[u8], from: &mut dyn Read| {
            if Fixed(bytes.len()).read(from)? == bytes { Ok(()) } else { Err(invalid()) }
        };
        expect(self.0, from)?;
        let value = self.1.read(from)?;
        expect(self.2, from).map(|()| value)
    }

    fn write(&self, value: &T, to: &mut dyn Write) -> io::Result<()> {
        to.write_all(self.0)?;
        self.1.write(value, to)?;
        to.write_all(self.2)
    }
}

impl<T, C: Codec<T>> Codec<T> for &C {
    fn read(&self, from: &mut dyn Read) -> io::Result<T> {
        (**self).read(from)
    }

    fn write(&self, value: &T, to: &mut dyn Write) -> io::Result<()> {
        (**self).write(value, to)
    }
}

/// A tuple of codecs is the codec of a tuple.
macro_rules! tuples {
    ($($position:tt $value:ident $codec:ident)*) => { tuples!(@ [] $($position $value $codec)*); };
    (@ [$($done:tt)*]) => {};
    (@ [$($p:tt $v:ident $c:ident)*] $position:tt $value:ident $codec:ident $($rest:tt)*) => {
        impl<$($v, $c: Codec<$v>,)* $value, $codec: Codec<$value>> Codec<($($v,)* $value,)> for ($($c,)* $codec,) {
            fn read(&self, from: &mut dyn Read) -> io::Result<($($v,)* $value,)> {
                Ok(($(self.$p.read(from)?,)* self.$position.read(from)?,))
            }

            fn write(&self, value: &($($v,)* $value,), to: &mut dyn Write) -> io::Result<()> {
                $(self.$p.write(&value.$p, to)?;)*
                self.$position.write(&value.$position, to)
            }
        }
        tuples!(@ [$($p $v $c)* $position $value $codec] $($rest)*);
    };
}

tuples!(0 T0 C0 1 T1 C1 2 T2 C2 3 T3 C3 4 T4 C4 5 T5 C5 6 T6 C6 7 T7 C7 8 T8 C8 9 T9 C9 10 TA CA 11 TB CB);
