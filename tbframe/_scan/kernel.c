/* The Python face of the kernel; _kernel.pyi documents it. Every loop runs without the GIL. */
#define PY_SSIZE_T_CLEAN
#ifndef Py_GIL_DISABLED
#define Py_LIMITED_API 0x030B0000
#endif
#include <Python.h>

#ifdef __GLIBC__
#include <malloc.h>
#endif

#include "c/folders.h"
#include "c/gathering.h"
#include "c/grouping.h"
#include "c/renaming.h"
#include "c/skimming.h"
#include "c/streaming.h"

#define COUNT(view, Type) ((size_t)(view).len / sizeof(Type))
/* A buffer as the arguments of "y#", to which a null pointer would mean None. */
#define BYTES(buffer) (buffer).at ? (const char *)(buffer).at : "", (Py_ssize_t)(buffer).size

static Span span_of(Py_buffer view) { return (Span){view.buf, (uint64_t)view.len}; }

static PyObject *py_frame(PyObject *module, PyObject *args)
{
    Py_buffer data, sizes;
    int check;
    size_t count, consumed;
    if (!PyArg_ParseTuple(args, "y*pw*", &data, &check, &sizes)) return NULL;
    Py_BEGIN_ALLOW_THREADS
    count = frame_records(data.buf, data.len, check, sizes.buf, sizes.len / 8, &consumed);
    Py_END_ALLOW_THREADS
    PyBuffer_Release(&data);
    PyBuffer_Release(&sizes);
    return Py_BuildValue("nn", (Py_ssize_t)count, (Py_ssize_t)consumed);
}

static PyObject *py_find_header(PyObject *module, PyObject *args)
{
    Py_buffer data;
    ptrdiff_t at;
    if (!PyArg_ParseTuple(args, "y*", &data)) return NULL;
    Py_BEGIN_ALLOW_THREADS
    at = find_header(data.buf, data.len);
    Py_END_ALLOW_THREADS
    PyBuffer_Release(&data);
    return PyLong_FromSsize_t(at);
}

static void free_tag_table(PyObject *capsule)
{
    TagTable *tags = PyCapsule_GetPointer(capsule, "tag table");
    free_tags(tags);
    free(tags);
}

static PyObject *py_new_tag_table(PyObject *module, PyObject *unused)
{
    TagTable *tags = calloc(1, sizeof(TagTable));
    if (!tags) return PyErr_NoMemory();
    PyObject *capsule = PyCapsule_New(tags, "tag table", free_tag_table);
    if (!capsule) free(tags);
    return capsule;
}

static PyObject *py_add_tag(PyObject *module, PyObject *args)
{
    PyObject *capsule;
    const uint8_t *tag, *plugin;
    Py_ssize_t tag_size, plugin_size;
    int field, label, mode;
    if (!PyArg_ParseTuple(args, "Oy#y#iii", &capsule, &tag, &tag_size, &plugin, &plugin_size,
                          &field, &label, &mode))
        return NULL;
    TagTable *tags = PyCapsule_GetPointer(capsule, "tag table");
    if (!tags) return NULL;
    if (!add_tag(tags, (Span){tag, tag_size}, (Span){plugin, plugin_size}, field, label, mode))
        return PyErr_NoMemory();
    Py_RETURN_NONE;
}

/* Returns the table, or null with an exception set. */
static TagTable *start_adding(PyObject *capsule, Py_buffer buffer, Py_ssize_t count, Rows *rows)
{
    *rows = (Rows){buffer.buf, COUNT(buffer, Row), (size_t)count};
    if (rows->count <= rows->capacity) return PyCapsule_GetPointer(capsule, "tag table");
    PyErr_SetString(PyExc_ValueError, "the row count exceeds the buffer");
    return NULL;
}

static PyObject *unknown_tag(const Rows *rows)
{
    if (!rows->unknown.field) Py_RETURN_NONE;
    return Py_BuildValue("y#y#i", rows->unknown.tag.at, (Py_ssize_t)rows->unknown.tag.size,
                         rows->unknown.plugin.at, (Py_ssize_t)rows->unknown.plugin.size, rows->unknown.field);
}

static PyObject *py_read_events(PyObject *module, PyObject *args)
{
    PyObject *capsule;
    Py_buffer data, buffer;
    long long offset;
    Py_ssize_t count, consumed = 0;
    Rows rows;
    if (!PyArg_ParseTuple(args, "Oy*Lw*n", &capsule, &data, &offset, &buffer, &count)) return NULL;
    TagTable *tags = start_adding(capsule, buffer, count, &rows);
    Py_BEGIN_ALLOW_THREADS
    if (tags) consumed = read_events(tags, span_of(data), offset, &rows);
    Py_END_ALLOW_THREADS
    PyObject *result = tags ? Py_BuildValue("nnN", (Py_ssize_t)rows.count, consumed, unknown_tag(&rows)) : NULL;
    PyBuffer_Release(&data);
    PyBuffer_Release(&buffer);
    return result;
}

static PyObject *py_skim(PyObject *module, PyObject *args)
{
    PyObject *capsule;
    Py_buffer buffer;
    unsigned long long file_size, skip_above, offset, stop;
    int descriptor, check;
    Py_ssize_t count;
    Rows rows;
    if (!PyArg_ParseTuple(args, "O(ipKK)KKw*n", &capsule, &descriptor, &check, &file_size,
                          &skip_above, &offset, &stop, &buffer, &count))
        return NULL;
    Skimmer skimmer = {descriptor, check, file_size, skip_above, offset};
    TagTable *tags = start_adding(capsule, buffer, count, &rows);
    Py_BEGIN_ALLOW_THREADS
    if (tags) skim(&skimmer, tags, stop, &rows);
    Py_END_ALLOW_THREADS
    PyObject *result = NULL;
    if (tags)
        result = Py_BuildValue("nKNK", (Py_ssize_t)rows.count, skimmer.offset - offset, unknown_tag(&rows),
                               (unsigned long long)skimmer.bytes_read);
    free(skimmer.buffer.at);
    PyBuffer_Release(&buffer);
    return result;
}

static PyObject *py_stream_events(PyObject *module, PyObject *args)
{
    PyObject *capsule;
    Py_buffer window, buffer;
    unsigned long long offset, held, stop;
    int descriptor, check;
    Py_ssize_t count, enough;
    Rows rows;
    if (!PyArg_ParseTuple(args, "Oipw*KKKw*nn", &capsule, &descriptor, &check, &window, &offset, &held, &stop,
                          &buffer, &count, &enough))
        return NULL;
    Stream stream = {descriptor, check, window.buf, (uint64_t)window.len, offset, held};
    TagTable *tags = start_adding(capsule, buffer, count, &rows);
    Py_BEGIN_ALLOW_THREADS
    if (tags && held <= stream.room) stream_events(&stream, tags, stop, (size_t)enough, &rows);
    Py_END_ALLOW_THREADS
    PyBuffer_Release(&window);
    PyBuffer_Release(&buffer);
    if (!tags) return NULL;
    return Py_BuildValue("nKK", (Py_ssize_t)rows.count, (unsigned long long)stream.offset, (unsigned long long)stream.held);
}

static PyObject *py_pack_rows(PyObject *module, PyObject *args)
{
    Py_buffer rows, ends, labels;
    if (!PyArg_ParseTuple(args, "y*y*y*", &rows, &ends, &labels)) return NULL;
    size_t count = COUNT(ends, uint64_t), done = 0;
    Packer packer = {labels.buf, COUNT(labels, Label)};
    Packed *packed = malloc((count + 1) * sizeof(Packed));
    Py_BEGIN_ALLOW_THREADS
    for (uint64_t start = 0, end; packed && done < count; start = end, done++) {
        end = ((const uint64_t *)ends.buf)[done];
        if (end < start || end > COUNT(rows, Row)) break;
        if (!pack_rows(&packer, (const Row *)rows.buf + start, end - start, &packed[done])) break;
    }
    Py_END_ALLOW_THREADS
    const Buffer *strings = packer.strings;
    PyObject *result = !packed || done < count ? PyErr_NoMemory() : Py_BuildValue(
        "y#y#y#y#y#", BYTES(strings[LABELS]), BYTES(strings[TABLE]), BYTES(strings[MARKS]),
        BYTES(strings[BODY]), (const char *)packed, (Py_ssize_t)(count * sizeof(Packed)));
    free(packed);
    free_packer(&packer);
    PyBuffer_Release(&rows);
    PyBuffer_Release(&ends);
    PyBuffer_Release(&labels);
    return result;
}

static PyObject *py_unpack_numbers(PyObject *module, PyObject *args)
{
    Py_buffer data, numbers;
    if (!PyArg_ParseTuple(args, "y*w*", &data, &numbers)) return NULL;
    size_t count = unpack_numbers(span_of(data), numbers.buf, COUNT(numbers, uint64_t));
    PyBuffer_Release(&data);
    PyBuffer_Release(&numbers);
    return PyLong_FromSize_t(count);
}

/* The writable buffers of a tuple, in which None stands for a null one. */
typedef struct { Py_buffer views[MICROSECONDS + 1]; size_t least_bytes; } Columns;

static int hold_columns(PyObject *tuple, Py_ssize_t count, Columns *held)
{
    *held = (Columns){.least_bytes = SIZE_MAX};
    for (Py_ssize_t at = 0; at < count; at++) {
        PyObject *item = PyTuple_GetItem(tuple, at);
        if (item == Py_None) continue;
        if (!item || PyObject_GetBuffer(item, &held->views[at], PyBUF_WRITABLE)) return 0;
        if ((size_t)held->views[at].len < held->least_bytes) held->least_bytes = held->views[at].len;
    }
    return 1;
}

static void release_columns(Columns *held)
{
    for (int at = 0; at <= MICROSECONDS; at++) PyBuffer_Release(&held->views[at]);
}

static PyObject *py_unpack_pieces(PyObject *module, PyObject *args)
{
    PyObject *sources, *columns;
    Py_buffer moves;
    Columns held;
    if (!PyArg_ParseTuple(args, "O!y*O!", &PyTuple_Type, &sources, &moves, &PyTuple_Type, &columns))
        return NULL;
    size_t count = PyTuple_Size(sources);
    Py_buffer *views = calloc(count + 1, sizeof(Py_buffer));
    int ready = hold_columns(columns, MICROSECONDS + 1, &held) && (views || PyErr_NoMemory());
    for (size_t at = 0; ready && at < count; at++)
        ready = !PyObject_GetBuffer(PyTuple_GetItem(sources, at), &views[at], PyBUF_SIMPLE);
    Targets targets = {.rows = held.least_bytes / 8};
    for (int at = 0; at <= MICROSECONDS; at++) targets.columns[at] = held.views[at].buf;
    int intact = ready;
    Py_BEGIN_ALLOW_THREADS
    for (size_t at = 0; intact && at < COUNT(moves, Move); at++) {
        Move move = ((const Move *)moves.buf)[at];
        intact = move.source < count && unpack_piece(span_of(views[move.source]), move, &targets);
    }
    Py_END_ALLOW_THREADS
    for (size_t at = 0; views && at < count; at++) PyBuffer_Release(&views[at]);
    free(views);
    release_columns(&held);
    PyBuffer_Release(&moves);
    return ready ? PyBool_FromLong(intact) : NULL;
}

static PyObject *py_read_ranges(PyObject *module, PyObject *args)
{
    typedef struct { uint64_t offset, size, place; } Range;
    Py_buffer ranges, buffer;
    int descriptor, is_read = 1;
    if (!PyArg_ParseTuple(args, "iy*w*", &descriptor, &ranges, &buffer)) return NULL;
    Py_BEGIN_ALLOW_THREADS
    for (size_t at = 0, room = buffer.len; is_read && at < COUNT(ranges, Range); at++) {
        Range range = ((const Range *)ranges.buf)[at];
        is_read = range.place <= room && range.size <= room - range.place &&
                  read_range(descriptor, (uint8_t *)buffer.buf + range.place, range.size, range.offset);
    }
    Py_END_ALLOW_THREADS
    PyBuffer_Release(&ranges);
    PyBuffer_Release(&buffer);
    return PyBool_FromLong(is_read);
}

static PyObject *py_read_files(PyObject *module, PyObject *args)
{
    Py_buffer paths, sizes, buffer, records;
    int check;
    if (!PyArg_ParseTuple(args, "y*y*pw*w*", &paths, &sizes, &check, &buffer, &records)) return NULL;
    size_t count = COUNT(sizes.len < records.len ? sizes : records, int64_t);
    Py_BEGIN_ALLOW_THREADS
    read_files(span_of(paths), sizes.buf, count, check, buffer.buf, buffer.len, records.buf);
    Py_END_ALLOW_THREADS
    PyBuffer_Release(&paths);
    PyBuffer_Release(&sizes);
    PyBuffer_Release(&buffer);
    PyBuffer_Release(&records);
    Py_RETURN_NONE;
}

static PyObject *py_list_folders(PyObject *module, PyObject *args)
{
    const uint8_t *paths, *words;
    Py_ssize_t paths_size, words_size;
    long long first;
    int is_done;
    if (!PyArg_ParseTuple(args, "y#Ly#", &paths, &paths_size, &first, &words, &words_size)) return NULL;
    if ((paths_size && paths[paths_size - 1]) || (words_size && words[words_size - 1]))
        return PyErr_Format(PyExc_ValueError, "each path and word must end in a zero");
    Lister lister = {{words, (uint64_t)words_size}};
    Py_BEGIN_ALLOW_THREADS
    is_done = list_folders(&lister, (Span){paths, (uint64_t)paths_size}, first);
    Py_END_ALLOW_THREADS
    PyObject *result = is_done ? Py_BuildValue("y#y#", BYTES(lister.names), BYTES(lister.entries)) : PyErr_NoMemory();
    free(lister.names.at), free(lister.entries.at);
    return result;
}

static PyObject *py_copy_values(PyObject *module, PyObject *args)
{
    PyObject *columns;
    Py_buffer data, copies, done;
    Columns held;
    Output output = {0};
    if (!PyArg_ParseTuple(args, "y*y*iO!w*", &data, &copies, &output.mode, &PyTuple_Type, &columns, &done))
        return NULL;
    int count = output.mode == AS_TEXT ? 1 : output.mode == AS_HISTOGRAM ? HISTOGRAM_COLUMNS : PR_CURVE_COLUMNS;
    int ready = hold_columns(columns, count, &held), fits = ready && (size_t)done.len == COUNT(copies, Copy);
    output.length = held.least_bytes / (output.mode == AS_TEXT ? 1 : 8);
    for (int at = 0; at < count; at++) fits &= (output.columns[at] = held.views[at].buf) != NULL;
    Py_BEGIN_ALLOW_THREADS
    if (fits) copy_values(span_of(data), copies.buf, done.len, &output, done.buf);
    Py_END_ALLOW_THREADS
    release_columns(&held);
    PyBuffer_Release(&data);
    PyBuffer_Release(&copies);
    PyBuffer_Release(&done);
    if (fits) Py_RETURN_NONE;
    if (ready) PyErr_SetString(PyExc_ValueError, "the copies do not fit the columns");
    return NULL;
}

static PyObject *py_locate_records(PyObject *module, PyObject *args)
{
    Py_buffer all, kept, starts, sizes, is_mixed;
    long long end;
    if (!PyArg_ParseTuple(args, "y*Ly*w*w*w*", &all, &end, &kept, &starts, &sizes, &is_mixed)) return NULL;
    size_t count = COUNT(kept, int64_t);
    int fits = starts.len >= kept.len && sizes.len >= kept.len && (size_t)is_mixed.len >= count;
    Located found = {starts.buf, sizes.buf, is_mixed.buf};
    Py_BEGIN_ALLOW_THREADS
    if (fits) count = locate_records(all.buf, COUNT(all, int64_t), end, kept.buf, count, found);
    Py_END_ALLOW_THREADS
    PyBuffer_Release(&all);
    PyBuffer_Release(&kept);
    PyBuffer_Release(&starts);
    PyBuffer_Release(&sizes);
    PyBuffer_Release(&is_mixed);
    return fits ? PyLong_FromSize_t(count) : PyErr_Format(PyExc_ValueError, "the records do not fit the columns");
}

static PyObject *py_gather_ranges(PyObject *module, PyObject *args)
{
    Py_buffer data, offsets, sizes, target;
    long long base;
    ptrdiff_t done;
    if (!PyArg_ParseTuple(args, "y*Ly*y*w*", &data, &base, &offsets, &sizes, &target)) return NULL;
    size_t count = COUNT(offsets.len < sizes.len ? offsets : sizes, uint64_t);
    Py_BEGIN_ALLOW_THREADS
    done = gather_ranges(data.buf, data.len, base, offsets.buf, sizes.buf, count, target.buf, target.len);
    Py_END_ALLOW_THREADS
    PyBuffer_Release(&data);
    PyBuffer_Release(&offsets);
    PyBuffer_Release(&sizes);
    PyBuffer_Release(&target);
    return PyLong_FromSsize_t(done);
}

static PyObject *py_rename_records(PyObject *module, PyObject *args)
{
    Py_buffer data, sizes, numbers, text, bounds, target;
    ptrdiff_t done = -1;
    if (!PyArg_ParseTuple(args, "y*w*w*y*y*w*", &data, &sizes, &numbers, &text, &bounds, &target)) return NULL;
    size_t count = COUNT(sizes, uint64_t);
    NewTags tags = {span_of(text), bounds.buf, COUNT(bounds, uint64_t) - 1};
    Py_BEGIN_ALLOW_THREADS
    if (count == COUNT(numbers, int32_t) && COUNT(bounds, uint64_t))
        done = rename_records(span_of(data), sizes.buf, numbers.buf, count, tags, target.buf, target.len);
    Py_END_ALLOW_THREADS
    PyBuffer_Release(&data);
    PyBuffer_Release(&sizes);
    PyBuffer_Release(&numbers);
    PyBuffer_Release(&text);
    PyBuffer_Release(&bounds);
    PyBuffer_Release(&target);
    return PyLong_FromSsize_t(done);
}

static PyObject *py_release_memory(PyObject *module, PyObject *unused)
{
#ifdef __GLIBC__
    Py_BEGIN_ALLOW_THREADS
    malloc_trim(0);
    Py_END_ALLOW_THREADS
#endif
    Py_RETURN_NONE;
}

static PyMethodDef methods[] = {
    {"frame", py_frame, METH_VARARGS, NULL},
    {"find_header", py_find_header, METH_VARARGS, NULL},
    {"new_tag_table", py_new_tag_table, METH_NOARGS, NULL},
    {"add_tag", py_add_tag, METH_VARARGS, NULL},
    {"read_events", py_read_events, METH_VARARGS, NULL},
    {"skim", py_skim, METH_VARARGS, NULL},
    {"stream_events", py_stream_events, METH_VARARGS, NULL},
    {"pack_rows", py_pack_rows, METH_VARARGS, NULL},
    {"unpack_numbers", py_unpack_numbers, METH_VARARGS, NULL},
    {"unpack_pieces", py_unpack_pieces, METH_VARARGS, NULL},
    {"read_ranges", py_read_ranges, METH_VARARGS, NULL},
    {"read_files", py_read_files, METH_VARARGS, NULL},
    {"list_folders", py_list_folders, METH_VARARGS, NULL},
    {"copy_values", py_copy_values, METH_VARARGS, NULL},
    {"locate_records", py_locate_records, METH_VARARGS, NULL},
    {"gather_ranges", py_gather_ranges, METH_VARARGS, NULL},
    {"rename_records", py_rename_records, METH_VARARGS, NULL},
    {"release_memory", py_release_memory, METH_NOARGS, NULL},
    {NULL, NULL, 0, NULL},
};

static struct PyModuleDef definition = {PyModuleDef_HEAD_INIT, "_kernel", NULL, -1, methods};

PyMODINIT_FUNC PyInit__kernel(void)
{
    checksum_init();
    PyObject *module = PyModule_Create(&definition);
#ifdef Py_GIL_DISABLED
    if (module) PyUnstable_Module_SetGIL(module, Py_MOD_GIL_NOT_USED);
#endif
    return module;
}
