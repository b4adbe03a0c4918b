/* libFuzzer target for the kernel; tests/fuzz/run builds it with AddressSanitizer and UBSan. */
#define _GNU_SOURCE
#include <assert.h>
#include <sys/mman.h>

#include "../../tbframe/_scan/c/gathering.h"
#include "../../tbframe/_scan/c/grouping.h"
#include "../../tbframe/_scan/c/renaming.h"
#include "../../tbframe/_scan/c/skimming.h"
#include "../../tbframe/_scan/c/streaming.h"

enum { LABEL_COUNT = 7, PIECE_COLUMNS = 11, MOST_ROWS = 600 };
static const Label labels[LABEL_COUNT] = {{0, 1}, {2, 0}, {2, 0}, {1, 1}, {4, 1}, {5, 1}, {6, 1}};

static Span text(const char *s) { return (Span){(const uint8_t *)s, strlen(s)}; }

static Targets new_targets(size_t rows)
{
    Targets targets = {.rows = rows};
    for (int at = 0; at <= MICROSECONDS; at++) targets.columns[at] = malloc(8 * rows);
    return targets;
}

static void free_targets(Targets targets)
{
    for (int at = 0; at <= MICROSECONDS; at++) free(targets.columns[at]);
}

/* Unpack bytes as a piece, with a checksum that holds, as damage to the index might by chance. */
static void unpack_anything(const uint8_t *data, size_t size, uint64_t rows, uint64_t start)
{
    uint8_t *piece = memcpy(malloc(size), data, size);
    Targets targets = new_targets(rows < MOST_ROWS ? rows : MOST_ROWS);
    unpack_piece((Span){piece, size}, (Move){0, 0, size, masked_crc(piece, size), rows, start, rows - start, 0}, &targets);
    free_targets(targets);
    free(piece);
}

/* Rows come back from their pieces bit for bit; then a byte of each piece is spoiled. */
static void pack_and_unpack(const Row *rows, size_t count, uint32_t spoiler)
{
    Packer packer = {labels, LABEL_COUNT};
    Packed packed;
    assert(pack_rows(&packer, rows, count, &packed));
    Span table = {packer.strings[TABLE].at, packed.sizes[TABLE]};
    uint8_t *body = packer.strings[BODY].at;
    uint64_t *lines = malloc(8 * PIECE_COLUMNS * packed.pieces), expected = 0, found = 0;
    assert(unpack_numbers(table, lines, PIECE_COLUMNS * packed.pieces) == PIECE_COLUMNS * packed.pieces);
    Targets to = new_targets(count);
    for (uint64_t *line = lines, at = 0; at < count; at += line[5], line += PIECE_COLUMNS) {
        Move move = {0, line[2], line[3], line[4], line[5], 0, line[5], at};
        assert(unpack_piece((Span){body, packed.sizes[BODY]}, move, &to));
        assert(to.columns[STEP][at] == line[7] && to.columns[STEP][at + line[5] - 1] == line[7] + line[9]);
        body[move.position + spoiler % move.size] ^= spoiler >> 24;
        unpack_anything(body + move.position, move.size, move.rows, spoiler % (move.rows + 1));
    }
    for (size_t at = 0; at < count; at++) {
        Row row = rows[at];
        expected += ((uint64_t)row.step * 3 ^ bits_of(row.wall_time) * 5) * (bits_of(row.value) ^ row.offset);
        found += (to.columns[STEP][at] * 3 ^ to.columns[WALL_TIME][at] * 5) * (to.columns[VALUE][at] ^ to.columns[OFFSET][at]);
    }
    assert(found == expected);
    for (size_t at = 0; at < count; at++)
        assert((int64_t)to.columns[MICROSECONDS][at] == microseconds(load_double((uint8_t *)&to.columns[WALL_TIME][at])));
    free_targets(to);
    free(lines);
    free_packer(&packer);
}

static void decode(const TagTable *tags, Span records, size_t capacity)
{
    Rows rows = {calloc(capacity, sizeof(Row)), capacity};
    assert(read_events(tags, records, 0, &rows) <= records.size);
    assert(rows.count <= capacity);
    for (const Row *row = rows.at; row < rows.at + rows.count; row++) {
        if (row->label < 4) continue;
        Output output = {.length = row->width, .mode = AS_HISTOGRAM + row->label - 4};
        for (int at = 0; at < PR_CURVE_COLUMNS; at++)
            output.columns[at] = malloc(output.length * (output.mode == AS_TEXT ? 1 : 8));
        Copy copy = {row->offset, row->size, row->crc, row->slot, row->width, 0}, copies[] = {copy, copy, copy};
        uint8_t done[3];
        copies[2].slot++;
        copy_values(records, copies, 3, &output, done);
        assert(done[0] == done[1]);
        for (int at = 0; at < PR_CURVE_COLUMNS; at++) free(output.columns[at]);
    }
    pack_and_unpack(rows.at, rows.count, masked_crc(records.at, records.size));
    free(rows.at);
}

/* Skimming finds the rows that reading every byte finds, whatever is in the holes that it leaves. */
static void skim_file(const TagTable *tags, Span records)
{
    static int descriptor;
    if (!descriptor) descriptor = memfd_create("log", 0);
    assert(pwrite(descriptor, records.at, records.size, 0) == (ptrdiff_t)records.size);
    Row skimmed[20] = {0}, read[20] = {0};
    Rows ours = {skimmed, 20}, theirs = {read, 20};
    Skimmer skimmer = {descriptor, 0, records.size, TAIL_BYTES + HEADER};
    skim(&skimmer, tags, records.size, &ours);
    assert(read_events(tags, (Span){records.at, skimmer.offset}, 0, &theirs) == skimmer.offset);
    assert(ours.count == theirs.count && !memcmp(skimmed, read, ours.count * sizeof(Row)));
    free(skimmer.buffer.at);

    /* So does streaming, through a window of any size, which is left holding what comes next. */
    Stream stream = {descriptor, 0, NULL, 1 + masked_crc(records.at, records.size) % (records.size + 1)};
    stream.buffer = malloc(stream.room);
    ours = (Rows){memset(skimmed, 0, sizeof skimmed), 20}, theirs = (Rows){memset(read, 0, sizeof read), 20};
    stream_events(&stream, tags, records.size, 20, &ours);
    assert(read_events(tags, (Span){records.at, stream.offset}, 0, &theirs) == stream.offset);
    assert(ours.count == theirs.count && !memcmp(skimmed, read, ours.count * sizeof(Row)));
    assert(!memcmp(stream.buffer, records.at + stream.offset, stream.held));
    free(stream.buffer);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static TagTable tags;
    if (!tags.count) {
        checksum_init();
        add_tag(&tags, text("a"), text(""), SIMPLE_VALUE, 1, AS_SCALAR);
        add_tag(&tags, text("a"), text(""), IMAGE, 3, AS_IMAGES);
        add_tag(&tags, text("a"), text(""), HISTO, 4, AS_HISTOGRAM);
        add_tag(&tags, text("a"), text(""), TENSOR, 3, AS_OPAQUE);
        for (int field = IMAGE; field <= TENSOR; field++) {
            add_tag(&tags, text("a"), text("scalars"), field, 2, AS_SCALAR);
            add_tag(&tags, text("a"), text("images"), field, 3, AS_IMAGES);
            add_tag(&tags, text("a"), text("histograms"), field, 4, AS_HISTOGRAM);
            add_tag(&tags, text("a"), text("pr_curves"), field, 5, AS_PR_CURVE);
            add_tag(&tags, text("a"), text("text"), field, 6, AS_TEXT);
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
    skim_file(&tags, (Span){data, size});

    /* The input as a payload, which gets it past the checksums. */
    uint8_t *record = malloc(size + FRAMING);
    uint64_t length = size;
    uint32_t checksums[] = {masked_crc((uint8_t *)&length, 8), masked_crc(data, size)};
    memcpy(record, &length, 8);
    memcpy(record + 8, &checksums[0], 4);
    memcpy(record + HEADER, data, size);
    memcpy(record + HEADER + size, &checksums[1], 4);
    decode(&tags, (Span){record, size + FRAMING}, 1 + size % 3);
    skim_file(&tags, (Span){record, size + FRAMING});
    uint64_t bounds[] = {0, size % 200}, renamed_size = size + FRAMING;
    uint64_t room = renamed_size + bounds[1] + MOST_GROWTH;
    uint8_t *renamed = malloc(room);
    int32_t number = 0;
    ptrdiff_t written = rename_records((Span){record, size + FRAMING}, &renamed_size, &number, 1,
                                       (NewTags){{record, size}, bounds, 1}, renamed, room);
    assert(written == (ptrdiff_t)renamed_size && frame_records(renamed, written, 1, sizes, 4, &consumed) == 1);
    free(renamed);
    free(record);

    /* The input as bytes of the index: a table of pieces, and a piece. */
    if (size > sizeof(Move)) {
        uint64_t numbers[16];
        assert(unpack_numbers((Span){data, size}, numbers, 16) <= 16);
        unpack_anything(data + 4, size - 4, load32(data) % MOST_ROWS, data[3]);
        Move move;
        memcpy(&move, data, sizeof move);
        Targets targets = new_targets(8);
        unpack_piece((Span){data, size}, move, &targets);
        free_targets(targets);
    }

    /* The input as rows that overlap, so that there are enough for several blocks. */
    size_t count = size < sizeof(Row) ? 0 : (size - sizeof(Row)) / 8;
    Row *rows = malloc(count * sizeof(Row));
    for (size_t at = 0; at < count; at++) {
        memcpy(&rows[at], data + 8 * at, sizeof(Row));
        rows[at].label = size % 2 ? 1 : (uint32_t)rows[at].label % LABEL_COUNT;
    }
    pack_and_unpack(rows, count, crc);
    free(rows);

    /* The input as offsets and sizes, which a copy takes from the index. */
    count = size / 16;
    int64_t *numbers = malloc(4 * count * sizeof(int64_t) + 1), *others = numbers + count;
    uint8_t *gathered = malloc(count + 1);
    memcpy(numbers, data, 2 * count * sizeof(int64_t));
    for (size_t at = 0; size % 2 && at < 2 * count; at++) numbers[at] &= 15;
    Located found = {others + count, others + 2 * count, gathered};
    assert(locate_records(numbers, count, (int64_t)size, others, count, found) <= count);
    assert(gather_ranges(data, size, size % 3, (uint64_t *)numbers, (uint64_t *)others, count, gathered, count) <=
           (ptrdiff_t)count);
    free(numbers), free(gathered);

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
