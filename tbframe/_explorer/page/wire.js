// Reads what wire.py writes.

/** @type {Record<string, new (buffer: ArrayBufferLike, offset: number, count: number) => object>} */
const TYPES = { float32: Float32Array, float64: Float64Array, uint8: Uint8Array };
const HEADER_BYTES = 8;

/** @param {ArrayBufferView} view */
export function unpack(view) {
  // A copy, because a typed array must start at a multiple of its item's size.
  const bytes = view.buffer.slice(view.byteOffset, view.byteOffset + view.byteLength);
  const length = Number(new DataView(bytes).getBigUint64(0, true));
  const text = new TextDecoder().decode(new Uint8Array(bytes, HEADER_BYTES, length));
  return JSON.parse(text, (_, value) => {
    if (!value?.$array) return value;
    const [type, offset, count] = value.$array;
    return new TYPES[type](bytes, HEADER_BYTES + length + offset, count);
  });
}
