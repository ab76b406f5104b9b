//! Reading one value of a type from bytes, in bounded time, memory and stack.

use ethnum::{I256, U256};

use super::Reason::{self, BadData, ShortData};
use crate::{
    MAX_TYPE_DEPTH, Value,
    model::{Absence, Body, Coding, Count, Fields, Filler, Int, Name, Type, TypeDef},
};

/// Values of no width cost no input, so a length prefix could ask for any number of them.
const MAX_EMPTY_VALUES: usize = 65_536;
/// A length is believed only this far before the items have turned up.
const MAX_RESERVED_ITEMS: usize = 256;

pub(super) struct Reader<'a> {
    types: &'a [TypeDef],
    data: &'a [u8],
    depth: usize,
    empty_values: usize,
}

impl<'a> Reader<'a> {
    pub(super) fn new(types: &'a [TypeDef], data: &'a [u8]) -> Self {
        Self { types, data, depth: 0, empty_values: 0 }
    }

    pub(super) fn remaining(&self) -> usize {
        self.data.len()
    }

    pub(super) fn value(&mut self, ty: &Type) -> Result<Value, Reason> {
        // A layout's own field may wrap a type of the greatest depth.
        if self.depth > 2 * MAX_TYPE_DEPTH || self.empty_values > MAX_EMPTY_VALUES {
            return Err(BadData);
        }
        let before = self.remaining();
        self.depth += 1;
        let value = self.value_unguarded(ty);
        self.depth -= 1;
        self.empty_values += usize::from(self.remaining() == before);
        value
    }

    fn value_unguarded(&mut self, ty: &Type) -> Result<Value, Reason> {
        Ok(match ty {
            Type::Bool(int) => Value::Bool(self.flag(*int)?),
            Type::Int(int) => self.int(*int)?,
            // Through text, so that 0.1 does not become 0.10000000149.
            Type::F32 => Value::Float(
                f32::from_le_bytes(self.array()?).to_string().parse().map_err(|_| BadData)?,
            ),
            Type::F64 => Value::Float(f64::from_le_bytes(self.array()?)),
            Type::Pubkey => Value::Pubkey(self.array::<32>()?.into()),
            Type::Text(count) => {
                let text = str::from_utf8(self.sized(*count)?).map_err(|_| BadData)?;
                let padded = matches!(count, Count::Fixed(_));
                Value::Text(if padded { text.trim_end_matches('\0') } else { text }.to_owned())
            }
            Type::Bytes(count) => Value::Bytes(self.sized(*count)?.to_vec()),
            Type::List(item, count) => Value::List(self.list(item, *count)?),
            Type::Option(inner, absence) if self.is_present(absence)? => self.value(inner)?,
            Type::Option(..) => Value::Null,
            Type::Tuple(items) => {
                Value::List(items.iter().map(|ty| self.value(ty)).collect::<Result<_, _>>()?)
            }
            Type::Window(inner, count) => self.within(*count, |reader| reader.value(inner))?,
            Type::Framed(before, inner, after) => {
                self.skip(before)?;
                let value = self.value(inner)?;
                self.skip(after)?;
                value
            }
            Type::Defined(id) => self.defined(&self.types.get(*id).ok_or(BadData)?.body)?,
        })
    }

    fn defined(&mut self, body: &Body) -> Result<Value, Reason> {
        let (tag, variants) = match body {
            Body::Struct(fields) => return self.fields(fields),
            Body::Enum(int, variants) => (self.unsigned(*int)?, variants),
        };
        let by_position = variants.get(tag as usize).filter(|variant| variant.tag == tag);
        let variant =
            by_position.or_else(|| variants.iter().find(|v| v.tag == tag)).ok_or(BadData)?;
        let fields = match variant.window {
            Some(count) => self.within(count, |reader| reader.fields(&variant.fields))?,
            None => self.fields(&variant.fields)?,
        };
        Ok(Value::Variant(Name::clone(&variant.name), fields.into()))
    }

    fn fields(&mut self, fields: &Fields) -> Result<Value, Reason> {
        let list = fields.list.iter();
        if fields.is_tuple {
            return list
                .map(|field| self.value(&field.ty))
                .collect::<Result<_, _>>()
                .map(Value::List);
        }
        let named = list.map(|field| Ok((Name::clone(&field.name), self.value(&field.ty)?)));
        named.collect::<Result<_, _>>().map(Value::Struct)
    }

    fn list(&mut self, item: &Type, count: Count) -> Result<Vec<Value>, Reason> {
        let count = self.count(count)?;
        let mut items = Vec::with_capacity(count.unwrap_or(0).min(MAX_RESERVED_ITEMS));
        while count.map_or(!self.data.is_empty(), |count| items.len() < count) {
            items.push(self.value(item)?);
        }
        Ok(items)
    }

    fn is_present(&mut self, absence: &Absence) -> Result<bool, Reason> {
        let (present, unused) = match absence {
            Absence::Flag(int) => (self.flag(*int)?, 0),
            Absence::PaddedFlag(int, size) => (self.flag(*int)?, *size),
            Absence::Sentinel(bytes) => (!self.data.starts_with(bytes), bytes.len()),
            Absence::EndOfData => (!self.data.is_empty(), 0),
        };
        if !present {
            self.take(unused)?;
        }
        Ok(present)
    }

    fn within(
        &mut self,
        size: Count,
        read: impl FnOnce(&mut Self) -> Result<Value, Reason>,
    ) -> Result<Value, Reason> {
        let window = self.sized(size)?;
        let after = std::mem::replace(&mut self.data, window);
        let value = read(self).map_err(|_| BadData);
        self.data = after;
        value
    }

    fn skip(&mut self, filler: &Filler) -> Result<(), Reason> {
        match (self.take(filler.size())?, filler) {
            (found, Filler::Constant(expected)) if found != expected => Err(BadData),
            _ => Ok(()),
        }
    }

    fn count(&mut self, count: Count) -> Result<Option<usize>, Reason> {
        Ok(match count {
            Count::Fixed(count) => Some(count),
            Count::Prefixed(int) => Some(self.unsigned(int)?.try_into().map_err(|_| ShortData)?),
            Count::Rest => None,
        })
    }

    fn sized(&mut self, count: Count) -> Result<&'a [u8], Reason> {
        let length = self.count(count)?.unwrap_or(self.data.len());
        self.take(length)
    }

    fn flag(&mut self, int: Int) -> Result<bool, Reason> {
        match self.unsigned(int)? {
            flag @ (0 | 1) => Ok(flag == 1),
            _ => Err(BadData),
        }
    }

    fn unsigned(&mut self, int: Int) -> Result<u64, Reason> {
        self.bits(int)?.try_into().map_err(|_| BadData)
    }

    fn int(&mut self, int: Int) -> Result<Value, Reason> {
        let bits = self.bits(int)?;
        Ok(match (int.bytes, int.signed) {
            (..=4, _) => Value::Int(bits.as_i64()),
            (..=16, false) => Value::Unsigned(bits.as_u128()),
            (..=16, true) => Value::Signed(bits.as_i128()),
            (_, false) => Value::U256(bits.into()),
            (_, true) => Value::I256(Box::<I256>::new(bits.as_i256())),
        })
    }

    /// The integer, sign-extended to 256 bits.
    fn bits(&mut self, int: Int) -> Result<U256, Reason> {
        if int.coding == Coding::ShortU16 {
            return self.short_u16().map(U256::from);
        }
        let mut wide = [0; 32];
        let (own, extension) = wide.split_at_mut(usize::from(int.bytes).min(32));
        own.copy_from_slice(self.take(own.len())?);
        if int.coding == Coding::BigEndian {
            own.reverse();
        }
        if int.signed && own.last().is_some_and(|top| *top >= 0x80) {
            extension.fill(0xff);
        }
        Ok(U256::from_le_bytes(wide))
    }

    fn short_u16(&mut self) -> Result<u16, Reason> {
        let mut value = 0_u32;
        for shift in [0, 7, 14] {
            let [byte] = self.array()?;
            value |= u32::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return value.try_into().map_err(|_| BadData);
            }
        }
        Err(BadData)
    }

    fn array<const N: usize>(&mut self) -> Result<[u8; N], Reason> {
        self.take(N)?.try_into().map_err(|_| ShortData)
    }

    fn take(&mut self, length: usize) -> Result<&'a [u8], Reason> {
        self.data.split_off(..length).ok_or(ShortData)
    }
}
