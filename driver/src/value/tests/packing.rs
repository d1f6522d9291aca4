use super::order::TYPES;
use super::*;

async fn packed(reference: &Reference, (ty, packing): (&Type, Packing), values: &Column) -> bytes::Bytes {
    let data = crate::catalog::DataType::builtin(ty.clone());
    let sql = format!("SELECT {} FROM unnest($1) v", packing.sql("v", data.send().unwrap()));
    reference.column(&sql, &[(&array_type(ty), &array(ty, values))]).await.bytes(0).unwrap()
}

#[tokio::test]
async fn packed_values_are_the_values_that_the_server_sends() {
    let (reference, mut random) = (Reference::connect().await, fastrand::Rng::with_seed(1));
    for ty in TYPES {
        let samples = reference.samples(&ty).await;
        let all: Vec<u32> = (0..samples.len() as u32).collect();
        let mixed = all.iter().flat_map(|row| std::iter::repeat_n(NO_ROW, random.usize(..3)).chain([*row]));
        for rows in [mixed.collect(), all, vec![0], vec![0, 0], vec![NO_ROW], vec![NO_ROW, 0, NO_ROW]] {
            let values = samples.take(&rows);
            for not_null in [false, !rows.contains(&NO_ROW)] {
                let packing = Packing::of(&ty, not_null).unwrap();
                let unpacked = packing.unpack(&packed(&reference, (&ty, packing), &values).await, 0).unwrap();
                assert_eq!(Vec::from_iter(unpacked.iter()), Vec::from_iter(values.iter()), "{ty}");
            }
        }
    }
}

#[test]
fn a_packed_value_may_be_very_long() {
    let long = vec![b'x'; 1 << 24];
    let unpacked =
        Packing::of(&Type::TEXT, false).unwrap().unpack(&[b"a\0", &long[..], b"\0\xff"].concat().into(), 0).unwrap();
    assert!(unpacked.iter().eq([Some(&b"a"[..]), Some(&long), None]));
}

#[test]
fn malformed_packed_values_are_refused() {
    let cases: [(Type, bool, &[u8]); 9] = [
        (Type::INT2, false, b""),
        (Type::INT2, false, b"abc"),
        (Type::INT2, false, b"ab\0"),
        (Type::INT2, false, b"ab\0c"),
        (Type::INT2, true, b"abc"),
        (Type::NUMERIC, false, b"\0\x01\0\0\0\0\0\0"),
        (Type::NUMERIC, true, b"\0\0\0\0\0\0\0\0\xff"),
        (Type::TEXT, false, b"\xffa"),
        (Type::BYTEA, false, b"\xff\xff\xff\xffa"),
    ];
    for (ty, not_null, bytes) in cases {
        assert!(Packing::of(&ty, not_null).unwrap().unpack(&bytes.into(), 0).is_none(), "{bytes:?}");
    }
}
