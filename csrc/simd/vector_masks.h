/* The primitives of vec.h for instruction sets that keep a mask in a vector. */
#pragma once

typedef vec_bits mask;

INLINE mask v_less(vec a, vec b) { return (mask)(a < b); }
INLINE mask v_less_equal(vec a, vec b) { return (mask)(a <= b); }
INLINE mask v_is_nan(vec x) { return (mask)(x != x); }
INLINE mask v_equal(vec a, vec b) { return (mask)(a == b); }
INLINE mask v_unequal(vec a, vec b) { return (mask)(a != b); }
INLINE mask v_differ(vec a, vec b) { return v_less(a, b) | v_less(b, a); }
INLINE vec v_add_where(mask where, vec a, vec b) { return a + (vec)(where & (vec_bits)b); }

#if FTF_VECTOR_BITS == 128
INLINE vec v_select(mask where, vec yes, vec no)
{
    return (vec)((where & (vec_bits)yes) | (~where & (vec_bits)no));
}
#endif
