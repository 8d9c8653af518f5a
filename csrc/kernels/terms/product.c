#include "kernels/terms/lone_products.h"
#include "kernels/tile.h"

INLINE vec product(vec sum, vec x, const operands *with) { return v_fma(x, *with->planes, sum); }
FETCHING_TILES(product, SUM, .height = 6, .has_lone_units = true, .ignores_padding = true,
               .crosses_panels = true, .goes_abreast = true)

/* The panels, then the lone units together, then the rows that filled no tile of those. */
static __attribute__((noinline)) void product_in_parts(ftf_tile_job part)
{
    const size_t n_lone = part.first_unit + part.n_units - part.packed->first_lone_unit;
    part.n_units -= n_lone;
    if (part.n_units)
        product_tiles(&part);
    ftf_view x = *part.x, y = ftf_view_from(part.y, 0, part.n_units);
    part.x = &x;
    part.y = &y;
    part.first_unit += part.n_units;
    part.n_units = n_lone;
    const size_t n_done = run_lone_products(&part);
    x = ftf_view_from(&x, n_done, 0);
    y = ftf_view_from(&y, n_done, 0);
    if (part.n_rows -= n_done)
        product_plainly(&part);
}

void KERNEL(tile_product)(const ftf_tile_job *job)
{
    if (JOINS_LONE_UNITS && job->n_rows >= LONE_TILE_SIDE && !job->column_scratch &&
        job->first_unit + job->n_units >= job->packed->first_lone_unit + 2)
        product_in_parts(*job);
    else
        product_tiles(job);
}

/* x.T @ units, as a gradient needs it, with nothing copied. */
INLINE vec turned_product(vec sum, vec x, const operands *with) { return product(sum, x, with); }
TILE_KERNEL(turned_product, SUM, .height = 6, .turned = true)
