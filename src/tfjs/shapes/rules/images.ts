import { bmpShape, gifShape, jpegShape, pngShape } from '../image-headers.js';
import { dim, like, listIn, type Operand, type Rule, type RuleTable, type Shape, shaped } from '../operand.js';

function resized(images: Operand, size: Operand, count = dim(images.shape, 0)): Shape {
  return [count, ...listIn(size), dim(images.shape, 3)];
}

function decode(shapeOf: (file: DataView) => Shape): Rule {
  return ([{ values }], { channels, ratio = 1 }) => {
    const file = values?.[0];
    if (!(file instanceof Uint8Array)) throw new Error('its shape depends on values that a dry run does not have');
    const stored = shapeOf(new DataView(file.buffer, file.byteOffset, file.length));
    const pixels = stored.slice(0, -1).map((size) => Math.ceil(size / Number(ratio)));
    return shaped([...pixels, Number(channels) || dim(stored, -1)], 'uint8');
  };
}

export const IMAGE_RULES: RuleTable = {
  ResizeBilinear: ([images, size]) => shaped(resized(images, size), 'float32'),
  ResizeBilinearGrad: like(1),
  ResizeNearestNeighbor: ([images, size]) => shaped(resized(images, size), images.dtype),
  ResizeNearestNeighborGrad: ([dy, size]) => shaped(resized(dy, size), dy.dtype),
  CropAndResize: ([images, boxes, , size]) => shaped(resized(images, size, dim(boxes.shape, 0)), 'float32'),
  DecodePng: decode(pngShape),
  DecodeJpeg: decode(jpegShape),
  DecodeBmp: decode(bmpShape),
  DecodeGif: decode(gifShape),
};
