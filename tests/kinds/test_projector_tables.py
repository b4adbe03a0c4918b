"""The projector's vectors and labels, as spreadsheets save them, and beyond the limits."""

import sys

import pytest

import tbframe
from tests.kinds.test_embeddings import VECTORS, projector, read

TENSOR = b"0\t1\n2\t3\n4\t5\n"
ENTRY = 'tensor_name: "e" tensor_path: "t.tsv" metadata_path: "m.tsv"'
LABELS = ["#N/A", "", 'say "hi"']


def embedding(folder, tensor=TENSOR, metadata=b""):
    [found] = read(projector(folder, ENTRY, **{"t.tsv": tensor, "m.tsv": metadata}))["value"]
    return found


@pytest.mark.parametrize(
    ("saved", "labels"),
    [
        ('#N/A\n\nsay "hi"\n', LABELS),
        ('#N/A\n\nsay "hi"\n\n \n', LABELS),
        ('\ufeff#N/A\r\n\r\n"say ""hi"""\r\n\r\n', LABELS),
        ('#N/A\r\rsay "hi"', LABELS),
        ('"#N/A"\n""\n"é"\n', ["#N/A", "", "é"]),
        ('a\r\n"b, c"\r\nd\r\n', ["a", "b, c", "d"]),
        ('a\n"b, c"\n""""\n', ["a", '"b, c"', '""""']),
        ('"\n"b"\nc\rd\te\n', ['"', '"b"', "c\rd\te"]),
        ("a\nb\n\n", ["a", "b", ""]),
        ("a\nb\n\n\n\n", ["a", "b", ""]),
    ],
)
def test_one_column_of_labels(tmp_path, saved, labels):
    assert embedding(tmp_path, metadata=saved.encode()).metadata()["label"].tolist() == labels


@pytest.mark.parametrize(
    "saved",
    [
        b'word\tn\n#N/A\t1\n\t2\nsay "hi"\n\n',
        b'word\tn\t\r\n#N/A\t1\t\r\n\t2\t\r\n"say ""hi"""\t\t\r\n\t\t\r\n',
    ],
)
def test_several_columns_of_labels(tmp_path, saved):
    table = embedding(tmp_path, metadata=saved).metadata()
    assert table.to_dict("list") == {"word": LABELS, "n": ["1", "2", ""]}


@pytest.mark.parametrize(
    ("saved", "cause"),
    [
        ("a\nb\nc\n".encode("utf-16"), "not UTF-8 text. Save it as UTF-8"),
        ("a\nb\né\n".encode("cp1252"), "not UTF-8 text"),
        (b"a\nb\n", "has 2 rows, and the tensor has 3"),
        (b"word\na\nb\nc\n", "has 4 rows, and the tensor has 3.* header only if"),
        (b"a\t1\nb\t2\nc\t3\n", "has 2 rows below its first line, .* the header"),
        (b"a\tb\n1\t2\n1\t2\t3\n1\t2\n", "line 3 has more cells than the 2 of its header"),
    ],
)
def test_labels_that_cannot_be_matched_to_vectors_name_the_cause(tmp_path, saved, cause):
    found = embedding(tmp_path, metadata=saved)
    with pytest.raises(tbframe.TbframeError, match=f"'m.tsv', but .*{cause}"):
        found.metadata()
    assert found.to_numpy().tolist() == VECTORS.tolist()


@pytest.mark.parametrize(
    "saved",
    [
        TENSOR.replace(b"\n", b"\r"),
        TENSOR.replace(b"\n", b"\t\r\n") + b"\t\t\r\n",
        TENSOR.replace(b"\t", b" "),
        b'"0"\t"1"\n\n"2"\t"3"\n"4"\t"5"',
    ],
)
def test_vectors_however_they_are_laid_out(tmp_path, saved):
    assert embedding(tmp_path, saved).to_numpy().tolist() == VECTORS.tolist()
    assert read(tmp_path)[["rows", "dimensions"]].values.tolist() == [[3, 2]]


@pytest.mark.parametrize("row", [b"#N/A\t3", b"2\t#N/A", b"2\t1 234", b"2\t3,5", b"\t3"])
def test_a_vector_that_is_not_numbers_is_never_skipped_or_cut(tmp_path, row):
    found = embedding(tmp_path, TENSOR.replace(b"2\t3", row))
    with pytest.raises(tbframe.TbframeError, match=r"'t\.tsv', but it is not a table of numbers"):
        found.to_numpy()


@pytest.mark.parametrize(
    "saved", [TENSOR.decode().encode("utf-16"), TENSOR.replace(b"\t", b","), b"x\ty\n" + TENSOR]
)
def test_a_tensor_in_another_format_is_not_listed_with_a_wrong_size(tmp_path, saved):
    with pytest.warns(tbframe.CorruptLogWarning, match="'t.tsv', but it is not (UTF-8|a table)"):
        assert read(projector(tmp_path, ENTRY, **{"t.tsv": saved})).empty


@pytest.mark.skipif(sys.platform != "linux", reason="needs a limit on memory")
def test_files_beyond_the_limits_are_refused_in_little_memory(tmp_path, python):
    cases = {
        "projector_config.pbtxt": (b"embeddings { tensor_name: 'a' }\n", 30, "4,000,000 bytes"),
        "returns/t.tsv": (b"\r", 200, "10,000,000 lines"),
        "line/t.tsv": (b"1\t", 20, "16,000,000 bytes in a line"),
        "large/m.tsv": (b"\r", 200, "128,000,000 bytes"),
        "tall/m.tsv": (b"\r", 20, "10,000,000 lines"),
        "wide/m.tsv": (b"a\t" * 20_000 + b"\n", 0.13, "1,000 columns"),
    }
    for name, (piece, megabytes, _) in cases.items():
        file = tmp_path / "logs" / name
        projector(file.parent, ENTRY, **{"t.tsv": b"1\n2\n", "m.tsv": b""})
        file.write_bytes(piece * int(megabytes * 1e6 / len(piece)))
    said = python(f"""
        import resource, warnings
        logs = tbframe.Logs({str(tmp_path / "logs")!r}, workers=1)
        logs.read(kind="embeddings", runs="tall", tags="e")
        used = int(open("/proc/self/statm").read().split()[5]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_DATA, (used + 150_000_000,) * 2)
        with warnings.catch_warnings(record=True) as caught:
            embeddings = logs.read(kind="embeddings")["value"]
        print(caught[0].message)
        for each in embeddings:
            try:
                each.metadata()
            except tbframe.TbframeError as error:
                print(error)
    """).stdout
    for name, (*_, limit) in cases.items():
        (tmp_path / "logs" / name).unlink()
        words = [*name.split("/"), f"more than {limit}"]
        assert any(all(word in line for word in words) for line in said.splitlines()), name
