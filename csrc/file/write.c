#include "file/format.h"

/* Pads with at least `least_padding` zeros, to a whole word. */
static void put_bytes(ftf_arena *file, const void *bytes, size_t size, size_t least_padding)
{
    const size_t padded = ftf_round_up(size + least_padding, FTF_WORD);
    char *place = ftf_arena_take(file, padded, 1);
    if (place)
        memset((char *)memcpy(place, bytes, size) + size, 0, padded - size);
}

static void put_word(ftf_arena *file, uint64_t word) { put_bytes(file, &word, FTF_WORD, 0); }

static void put_text(ftf_arena *file, const char *text)
{
    put_word(file, strlen(text));
    put_bytes(file, text, strlen(text), 1);
}

static void put_array(ftf_arena *file, const ftf_array *array)
{
    const size_t size = ftf_array_size(array);
    put_text(file, array->name);
    put_text(file, ftf_dtype_name(array->dtype));
    put_word(file, array->n_dimensions);
    for (size_t axis = 0; axis < array->n_dimensions; axis++)
        put_word(file, array->shape[axis]);
    if (array->dtype != FTF_TEXT)
        put_bytes(file, array->data, size * ftf_item_size(array->dtype), 0);
    for (size_t i = 0; array->dtype == FTF_TEXT && i < size; i++)
        put_text(file, ftf_text_at(array, i));
}

static void put_stage(ftf_arena *file, const ftf_stage *stage)
{
    put_text(file, stage->kind);
    put_word(file, stage->n_arrays + stage->options.count);
    put_word(file, stage->n_children);
    for (size_t i = 0; i < stage->n_arrays; i++)
        put_array(file, &stage->arrays[i]);
    for (size_t i = 0; i < stage->options.count; i++)
        put_array(file, &stage->options.items[i]);
    for (size_t i = 0; i < stage->n_children && file->used <= FTF_MAX_FILE_SIZE; i++)
        put_stage(file, stage->children[i]);
}

ftf_status ftf_encoded_size(const ftf_stage *root, size_t *size, ftf_error *error)
{
    ftf_arena counted = {NULL, FTF_HEADER_SIZE + FTF_WORD};
    put_stage(&counted, root);
    if ((*size = counted.used) > FTF_MAX_FILE_SIZE)
        return FTF_REFUSE(error, "a model file holds at most %zu GiB", FTF_MAX_FILE_SIZE >> 30);
    return FTF_OK;
}

void ftf_encode(const ftf_stage *root, void *bytes, size_t size)
{
    ftf_arena file = {bytes, 0};
    put_bytes(&file, FTF_MAGIC, FTF_WORD, 0);
    put_word(&file, FTF_FORMAT_VERSION);
    put_word(&file, size);
    put_stage(&file, root);
    put_word(&file, ftf_checksum_finish(ftf_checksum_start(), bytes, file.used));
}
