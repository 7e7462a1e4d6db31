#[test]
fn an_even_bill_splits_evenly() {
    assert_eq!(tab::split::split(3000, 3), [1000, 1000, 1000]);
}

#[test]
fn an_amount_has_a_sign_and_a_point() {
    assert_eq!(tab::receipt::dollars(1250), "$12.50");
}
