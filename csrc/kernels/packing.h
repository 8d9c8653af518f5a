/* The layout of packed units, shared by packing.c and the tile:
 *
 *     starts      [units, padded to whole vectors]
 *     panels      [panel][feature][plane][units of the panel]
 *     lone units  [unit][vector of features, padded with zeros][plane][lanes]
 *
 * A panel is TILE_VECTORS wide, and the last only as wide as it must be. A few units, or the few
 * left after the last whole vector, would leave most lanes idle; those may be "lone" instead. */
#pragma once

#include "kernels/kernels.h"
#include "simd/vec.h"

#define TILE_VECTORS ((size_t)VECTOR_REGISTERS / 8)
#define PANEL_UNITS (TILE_VECTORS * LANES)

/* With AVX-512, a product takes this many lone units and as many rows at once. */
#define LONE_TILE_SIDE ((size_t)4)
#define JOINS_LONE_UNITS (FTF_VECTOR_BITS == 512)

_Static_assert(FTF_UNIT_BLOCK % PANEL_UNITS == 0, "jobs must not split a panel");

INLINE size_t padded(size_t count) { return ftf_round_up(count, LANES); }

/* Where a panel or a lone unit begins, in reals. */
INLINE size_t packed_offset(const ftf_packed *packed, size_t unit)
{
    size_t in_panels = ftf_min(unit, packed->first_lone_unit);
    size_t count =
        padded(in_panels) * packed->n_features + (unit - in_panels) * padded(packed->n_features);
    return padded(packed->n_units) + count * packed->n_planes;
}
