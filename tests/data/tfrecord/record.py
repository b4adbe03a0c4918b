"""Write the data sets in this folder, and what TensorFlow parses from them.

    python tests/data/tfrecord/record.py [CORPUS]

Needs TensorFlow. With the corpus of real files, it also writes the digests of its data sets.
"""

import hashlib
import json
import sys
from pathlib import Path

import tensorflow as tf

HERE = Path(__file__).parent
PETS = [("cat", 4), ("hen", 2), ("eel", None), ("ant", 6), ("dog", 4), ("newt", 4)]
DTYPES = {"bytes_list": tf.string, "float_list": tf.float32, "int64_list": tf.int64}


def ints(*values):
    return tf.train.Feature(int64_list={"value": values})


def floats(*values):
    return tf.train.Feature(float_list={"value": values})


def strings(*values):
    return tf.train.Feature(bytes_list={"value": values})


def example(**features):
    return tf.train.Example(features={"feature": features})


def pet(name, legs):
    return example(name=strings(name.encode()), **({"legs": ints(legs)} if legs else {}))


def assorted(i):
    features = {
        "id": ints(i),
        "extreme": ints([-(2**63), 2**63 - 1, -1][i % 3]),
        "score": floats([0.1, float("inf"), -2.5e-40, 3.0][i % 4]),
        "tokens": ints(*range(i % 5)),
        "embedding": floats(i, i / 3, -i),
        "blob": strings(bytes([255, 0, i])),
        "wörter": strings(*[b"", "naïve".encode()][: i % 3]),
        "unset": tf.train.Feature(),
    }
    return example(**features, **({"rare": floats(i)} if i % 7 == 3 else {}))


def sequence(i):
    lists = {"frames": {"feature": [floats(*range(step + i % 2)) for step in range(i % 4)]}}
    if i != 2:
        lists["words"] = {"feature": [strings(b"w%d" % step) for step in range(i)]}
    return tf.train.SequenceExample(
        context={"feature": {"id": ints(i)}}, feature_lists={"feature_list": lists}
    )


def write(name, messages, compression=""):
    (HERE / name).parent.mkdir(exist_ok=True)
    with tf.io.TFRecordWriter(str(HERE / name), compression) as writer:
        for message in messages:
            writer.write(message.SerializeToString(deterministic=True))


def plain(values):
    if isinstance(values, list):
        return [plain(value) for value in values]
    return values.hex() if isinstance(values, bytes) else values


def parsed(files):
    """For each feature, each record's values as tf.io gives them. Bytes are spelled in hex."""
    records = [
        record.numpy()
        for path, compression in files
        for record in tf.data.TFRecordDataset(str(path), compression)
    ]
    context, lists = {}, {}
    for message in map(tf.train.SequenceExample.FromString, records):
        met = [(context, name, each) for name, each in message.context.feature.items()]
        for name, steps in message.feature_lists.feature_list.items():
            met += [(lists, name, each) for each in steps.feature]
        for specification, name, feature in met:
            if kind := feature.WhichOneof("kind"):
                specification[name] = tf.io.RaggedFeature(DTYPES[kind])
    context, lists, _ = tf.io.parse_sequence_example(records, context, lists)
    return {name: plain(values.to_list()) for name, values in sorted({**context, **lists}.items())}


def digest(values):
    return hashlib.sha256(json.dumps(values).encode()).hexdigest()[:16]


def main(corpus=None):
    write("pets/pets-0-of-2.tfrecord", [pet(*each) for each in PETS[:4]])
    write("pets/pets-1-of-2.tfrecord", [pet(*each) for each in PETS[4:]])
    shards = {"assorted/part-0": "", "assorted/part-1": "GZIP", "assorted/part-2": "ZLIB"}
    for at, (name, compression) in enumerate(shards.items()):
        write(name, map(assorted, range(8 * at, 8 * at + 8)), compression)
    write("sequences/part-0", map(sequence, range(6)))
    expected = {
        "assorted": parsed([(HERE / name, compression) for name, compression in shards.items()]),
        "sequences": parsed([(HERE / "sequences/part-0", "")]),
    }
    (HERE / "parsed.json").write_text(json.dumps(expected) + "\n")

    if corpus:
        digests = {}
        for folder in sorted(Path(corpus, "tfrecords").iterdir()):
            columns = parsed([(path, "GZIP") for path in sorted(folder.iterdir())])
            digests[folder.name] = {name: digest(values) for name, values in columns.items()}
        (HERE / "corpus-digests.json").write_text(json.dumps(digests, indent=1) + "\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
