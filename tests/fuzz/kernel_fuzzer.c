/* libFuzzer target for the kernel; tests/fuzz/run builds it with AddressSanitizer and UBSan. */
#include <assert.h>

#include "../../tbframe/_scan/pieces.h"
#include "../../tbframe/_scan/summaries.h"

static Span text(const char *s) { return (Span){(const uint8_t *)s, strlen(s)}; }

static void decode(const TagTable *tags, Span records, size_t capacity)
{
    Rows rows = {malloc(COLUMNS * capacity * sizeof(Cell)), capacity, 0, NULL};
    assert(read_events(tags, records, 0, &rows) <= records.size);
    assert(rows.count <= capacity);
    free(rows.cells);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static TagTable tags;
    if (!tags.count) {
        checksum_init();
        for (int field = SIMPLE_VALUE; field <= TENSOR; field++) {
            add_tag(&tags, text("a"), text(""), field, 0, field == SIMPLE_VALUE ? AS_SCALAR : AS_OPAQUE);
            add_tag(&tags, text("a"), text("scalars"), field, 1, AS_SCALAR);
            add_tag(&tags, text("a"), text("images"), field, 2, AS_IMAGES);
            add_tag(&tags, text("a"), text("text"), field, 3, AS_OPAQUE);
        }
    }
    uint32_t crc = crc_by_table(7, data, size);
    assert(crc_update(7, data, size) == crc);
#ifdef CPU_CAN_FOLD /* Both ways, whichever this CPU chooses. */
    if (CPU_CAN_FOLD()) assert(crc_by_folding(7, data, size) == crc && crc_by_cpu(7, data, size) == crc);
#endif

    /* The input as a file. */
    int64_t sizes[4];
    size_t consumed;
    frame_records(data, size, size & 1, sizes, 4, &consumed);
    assert(consumed <= size);
    assert(find_header(data, size) + HEADER <= (ptrdiff_t)(size < HEADER ? HEADER : size));
    decode(&tags, (Span){data, size}, size % 2 ? 3 : 300);

    /* The input as a payload, which gets it past the checksums. */
    uint8_t *record = calloc(1, size + FRAMING);
    uint64_t length = size;
    memcpy(record, &length, 8);
    memcpy(record + HEADER, data, size);
    decode(&tags, (Span){record, size + FRAMING}, 1 + size % 3);
    free(record);

    /* The input as a piece, and as the column that it is copied from. */
    if (size > sizeof(Piece)) {
        int64_t copied[8];
        size_t width = 1 << data[sizeof(Piece)] % 4;
        Column source = {(void *)data, size / width, width, size & 1}, target = {copied, 8, 8, size >> 1 & 1};
        copy_piece(source, target, (Piece){load64(data), load64(data + 8), load64(data + 16)});
        copy_piece(source, target, (Piece){data[0], data[1] % 16, data[2] % 16});
    }

    /* The input as tags, to grow the table. */
    TagTable grown = {0};
    for (size_t at = 0; at < size && at < 200; at++) {
        Span tag = {data + at, data[at] % (size - at + 1)}, plugin = {data, at % 3 % (size + 1)};
        assert(add_tag(&grown, tag, plugin, TENSOR, 0, AS_OPAQUE));
        assert(tag_slot(&grown, tag, plugin, TENSOR)->name);
    }
    free_tags(&grown);
    return 0;
}
