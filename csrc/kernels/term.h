/* How a term describes itself to the loop nests, which specialise themselves by inlining it. */
#pragma once

#include "kernels/packing.h"

/* What a step knows besides x: one vector of each plane, the job's weight and power, and for a
 * paired term the row's second value. */
typedef struct {
    vec planes[FTF_MAX_PLANES], weight, next;
    double power;
} operands;

typedef struct {
    size_t n_planes; /* parameters per unit and feature */
    size_t height;   /* as many rows, up to FTF_TILE_ROWS, as leave the step its registers */
    bool weighted, paired;
    bool turned;   /* x and the units are plain matrices whose rows are the features */
    bool may_skip; /* passes over a feature that is NaN, if the job asks */
    real neutral;  /* the result over no features */
    vec (*step)(vec result, vec x, const operands *with);
    vec (*double_step)(vec result, const vec x[2], const operands with[2]); /* optional */
    vec (*merge)(vec earlier, vec later); /* joins the results of two blocks of features */
    bool has_lone_units;
    bool crosses_panels;  /* is light and common enough to spend code on few rows of few features */
    bool goes_abreast;    /* and on few rows of many features */
    bool needs_padded_y;  /* of every job, which spares it the code for parts of vectors */
    bool ignores_padding; /* a step on zeros changes nothing */
} term;

#define BY_REGISTERS(with_32, with_16) (VECTOR_REGISTERS == 32 ? (with_32) : (with_16))

INLINE vec add(vec a, vec b) { return a + b; }
INLINE vec multiply(vec a, vec b) { return a * b; }
