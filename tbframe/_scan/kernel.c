/* The Python face of the kernel; _kernel.pyi documents it. Every loop runs without the GIL. */
#define PY_SSIZE_T_CLEAN
#define Py_LIMITED_API 0x030B0000
#include <Python.h>

#include "pieces.h"
#include "summaries.h"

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
    int field, series, mode;
    if (!PyArg_ParseTuple(args, "Oy#y#iii", &capsule, &tag, &tag_size, &plugin, &plugin_size,
                          &field, &series, &mode))
        return NULL;
    TagTable *tags = PyCapsule_GetPointer(capsule, "tag table");
    if (!tags) return NULL;
    if (!add_tag(tags, (Span){tag, tag_size}, (Span){plugin, plugin_size}, field, series, mode))
        return PyErr_NoMemory();
    Py_RETURN_NONE;
}

static PyObject *py_read_events(PyObject *module, PyObject *args)
{
    PyObject *capsule, *result = NULL;
    Py_buffer data, cells;
    long long offset;
    Py_ssize_t count;
    if (!PyArg_ParseTuple(args, "Oy*Lw*n", &capsule, &data, &offset, &cells, &count)) return NULL;
    TagTable *tags = PyCapsule_GetPointer(capsule, "tag table");
    Rows rows = {cells.buf, cells.len / (COLUMNS * sizeof(Cell)), count, NULL};
    if (tags && rows.count > rows.capacity) {
        PyErr_SetString(PyExc_ValueError, "the row count exceeds the buffer");
    } else if (tags) {
        size_t consumed;
        Py_BEGIN_ALLOW_THREADS
        consumed = read_events(tags, (Span){data.buf, data.len}, offset, &rows);
        Py_END_ALLOW_THREADS
        result = Py_BuildValue("nn", (Py_ssize_t)rows.count, (Py_ssize_t)consumed);
    }
    PyBuffer_Release(&data);
    PyBuffer_Release(&cells);
    return result;
}

#define MOST_COLUMNS 16

static Column as_column(const Py_buffer *view)
{
    int is_real = strpbrk(view->format, "fd") != NULL;
    return (Column){view->buf, view->len / view->itemsize, view->itemsize, is_real};
}

static PyObject *py_copy_pieces(PyObject *module, PyObject *args)
{
    PyObject *lists[2];
    Py_buffer table, views[2 * MOST_COLUMNS]; /* a source, its target, the next source... */
    if (!PyArg_ParseTuple(args, "O!O!y*", &PyList_Type, &lists[0], &PyList_Type, &lists[1], &table))
        return NULL;
    Py_ssize_t held = 0, wanted = 2 * PyList_Size(lists[0]);
    for (; held < wanted && held < 2 * MOST_COLUMNS; held++) {
        PyObject *array = PyList_GetItem(lists[held % 2], held / 2);
        int flags = PyBUF_FORMAT | PyBUF_C_CONTIGUOUS | (held % 2 ? PyBUF_WRITABLE : 0);
        if (!array || PyObject_GetBuffer(array, &views[held], flags)) break;
    }
    int fits = held == wanted;
    Py_BEGIN_ALLOW_THREADS
    for (Py_ssize_t at = 0; fits && at < held; at += 2) {
        Column source = as_column(&views[at]), target = as_column(&views[at + 1]);
        for (size_t piece = 0; fits && piece < table.len / sizeof(Piece); piece++)
            fits = copy_piece(source, target, ((const Piece *)table.buf)[piece]);
    }
    Py_END_ALLOW_THREADS
    while (held--) PyBuffer_Release(&views[held]);
    PyBuffer_Release(&table);
    if (fits) Py_RETURN_NONE;
    if (!PyErr_Occurred()) PyErr_SetString(PyExc_ValueError, "the pieces do not fit the columns");
    return NULL;
}

static PyMethodDef methods[] = {
    {"frame", py_frame, METH_VARARGS, NULL},
    {"find_header", py_find_header, METH_VARARGS, NULL},
    {"new_tag_table", py_new_tag_table, METH_NOARGS, NULL},
    {"add_tag", py_add_tag, METH_VARARGS, NULL},
    {"read_events", py_read_events, METH_VARARGS, NULL},
    {"copy_pieces", py_copy_pieces, METH_VARARGS, NULL},
    {NULL, NULL, 0, NULL},
};

static struct PyModuleDef definition = {PyModuleDef_HEAD_INIT, "_kernel", NULL, -1, methods};

PyMODINIT_FUNC PyInit__kernel(void)
{
    checksum_init();
    return PyModule_Create(&definition);
}
