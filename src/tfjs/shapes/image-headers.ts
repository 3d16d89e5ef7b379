// The shape that TensorFlow decodes an image file to, from its headers alone. A file that is cut short throws.
import type { Shape } from './operand.js';

const PNG_CHANNELS: Record<number, number> = { 0: 1, 2: 3, 4: 2, 6: 4 };
const PNG_PALETTE = 3;
const [PNG_PIXELS, PNG_TRANSPARENCY] = [0x49444154, 0x74524e53];

export function pngShape(file: DataView): Shape {
  let channels = PNG_CHANNELS[file.getUint8(25)] ?? 3;
  if (file.getUint8(25) === PNG_PALETTE) {
    for (let at = 8; file.getUint32(at + 4) !== PNG_PIXELS; at += file.getUint32(at) + 12) {
      if (file.getUint32(at + 4) === PNG_TRANSPARENCY) channels = 4;
    }
  }
  return [file.getUint32(20), file.getUint32(16), channels];
}

/** Markers in the range of the frame headers that are something else. */
const JPEG_TABLES = [0xc4, 0xc8, 0xcc];

export function jpegShape(file: DataView): Shape {
  for (let at = 2; ; ) {
    const marker = file.getUint8(at + 1);
    if (marker >> 4 === 0xc && !JPEG_TABLES.includes(marker)) {
      return [file.getUint16(at + 5), file.getUint16(at + 7), Math.min(3, file.getUint8(at + 9))];
    }
    at += marker === 0xff ? 1 : 2 + file.getUint16(at + 2);
  }
}

export function bmpShape(file: DataView): Shape {
  return [Math.abs(file.getInt32(22, true)), file.getInt32(18, true), file.getUint16(28, true) / 8];
}

const [GIF_FRAME, GIF_END] = [0x2c, 0x3b];

export function gifShape(file: DataView): Shape {
  const paletteBytes = (flags: number): number => (flags & 0x80 ? 3 << ((flags & 7) + 1) : 0);
  let frames = 0;
  for (let at = 13 + paletteBytes(file.getUint8(10)); file.getUint8(at) !== GIF_END; at++) {
    const isFrame = file.getUint8(at) === GIF_FRAME;
    if (isFrame) frames++;
    at += isFrame ? 11 + paletteBytes(file.getUint8(at + 9)) : 2;
    while (file.getUint8(at) !== 0) at += file.getUint8(at) + 1;
  }
  return [frames, file.getUint16(8, true), file.getUint16(6, true), 3];
}
