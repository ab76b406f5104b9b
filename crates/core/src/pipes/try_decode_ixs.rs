//! The macro that hand-written and published decoders dispatch with.

/// Returns the first variant whose type decodes the instruction's data and accepts its accounts.
///
/// `try_decode_instructions!(instruction, program_id, Enum::Variant => Type, ...)` makes the
/// enclosing function return `Some(Enum::Variant { program_id, data, accounts })`, and is `None`
/// if nothing matched. Each `Type` has an inherent `decode(&[u8]) -> Option<Type>` and implements
/// [`ArrangeAccounts`](crate::deserialize::ArrangeAccounts).
#[macro_export]
macro_rules! try_decode_instructions {
    ($instruction:expr, $program_id:expr $(, $enum:ident :: $variant:ident => $type:ty)* $(,)?) => {{
        let _instruction = &$instruction;
        $(
            if let ::core::option::Option::Some(data) = <$type>::decode(&_instruction.data) {
                if let ::core::option::Option::Some(accounts) =
                    <$type as $crate::deserialize::ArrangeAccounts>::arrange_accounts(
                        &_instruction.accounts,
                    )
                {
                    return ::core::option::Option::Some($enum::$variant {
                        program_id: $program_id,
                        data,
                        accounts,
                    });
                }
            }
        )*
        ::core::option::Option::None
    }};
}
